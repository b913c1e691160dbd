#include "machine/isa/load_store_handlers.hpp"

#include "machine/habit.hpp"
#include "machine/transfer.hpp"

namespace warpcheck::machine::isa {
namespace {

// Gives each of a load's elements to its register.
template <class Element, size_t Count>
void spread(const Op& op, const Warp& warp, const std::array<Element, Count>* loaded, bool are_lanes_alike) {
  std::array<Stored<Element>*, Count> results;
  for (size_t element = 0; element < Count; ++element)
    results[element] = warp.results<Stored<Element>>(op.slots[element]);
  const auto give = [&](int lane) {
    for (size_t element = 0; element < Count; ++element) results[element][lane] = +loaded[lane][element];
  };
  if (are_lanes_alike) {
    for (size_t element = 0; element < Count; ++element)
      std::fill_n(results[element], kWarpSize, +loaded[0][element]);
  } else if (warp.active() == kAllLanes) {
#pragma GCC ivdep
    for (int lane = 0; lane < kWarpSize; ++lane) give(lane);
  } else {
    for (const int lane : EachLane(warp.active())) give(lane);
  }
}

// Extends bytes or shorts to whole words.
template <class Element>
void extend(Stored<Element>* results, Lanes lanes) {
  constexpr int kAbove = 32 - kBitsIn<Element>;
  const auto extend_lane = [&](int lane) { results[lane] = results[lane] << kAbove >> kAbove; };
  if (lanes == kAllLanes) {
    for (int lane = 0; lane < kWarpSize; ++lane) extend_lane(lane);
  } else {
    for (const int lane : EachLane(lanes)) extend_lane(lane);
  }
}

// An atomic on a byte or a short compares its neighbours too, whether or not they have a value.
void define_partly_defined(Access& access) {
  UndefinedBytes& undefined = access.undefined;
  undefined.lanes =
      lanes_where(undefined.lanes, [&](int lane) { return undefined.bytes[lane] == access.used_bytes(); });
}

// For the less usual accesses, so that the handlers stay small.
template <auto Move>
[[gnu::noinline]] void out_of_line(Access& access, Addresses addresses) {
  vectorized<Move>()(access, addresses);
}

template <class Element, size_t Count>
void load(const Op& op, Warp& warp) {
  constexpr size_t kSize = sizeof(Element) * Count;
  constexpr size_t kHeld = Count == 1 ? sizeof(Stored<Element>) : kSize;
  alignas(32) PerLane<std::array<Element, Count>> loaded;
  Access access(warp, op, op.mode<AccessMode>(), Count == 1 ? warp.results<void>(op.slots[0]) : &loaded,
                kHeld);
  const Addresses addresses = addresses_of(op, warp, Count);
  if (const Reach* reach = fit_as_usual<kSize>(access, addresses)) [[likely]] {
    access.show(true, [&] {
      if (Count == 1 || access.pattern != Access::Pattern::uniform) return read_plainly<kSize, kHeld>(access);
      std::memcpy(loaded.data(), access.data(0), kSize);  // `spread` looks no further.
    });
    warp.block().habits().note_miss(op, access, *reach);
  } else {
    out_of_line<read_lanes<kSize, kHeld>>(access, addresses);
  }
  if constexpr (Count > 1) {
    // In local memory each lane has its own bytes at the one offset.
    spread(op, warp, loaded.data(),
           access.pattern == Access::Pattern::uniform && access.lanes == kAllLanes &&
               access.region->lane_stride == 0);
  } else if constexpr (kHeld != kSize) {
    extend<Element>(warp.results<Stored<Element>>(op.slots[0]), warp.active());
  }
  if (access.undefined.lanes != 0 || may_be_undefined(op, warp)) {
    if (access.mode.may_cover_neighbours) define_partly_defined(access);
    take_undefined(access, std::span(op.site->operands).first(Count), std::is_signed_v<Element>);
  }
}

// Takes each of a store's elements from its register.
template <class Element, size_t Count>
void collect(const Op& op, const Warp& warp, PerLane<std::array<Element, Count>>& stored) {
  std::array<const Stored<Element>*, Count> values;
  for (size_t element = 0; element < Count; ++element)
    values[element] = warp.lanes<Stored<Element>>(op.slots[element + 1]);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (size_t element = 0; element < Count; ++element)
      stored[lane][element] = static_cast<Element>(values[element][lane]);
  }
}

template <class Element, size_t Count>
void store(const Op& op, Warp& warp) {
  constexpr size_t kSize = sizeof(Element) * Count;
  constexpr size_t kHeld = Count == 1 ? sizeof(Stored<Element>) : kSize;
  alignas(32) PerLane<std::array<Element, Count>> stored;
  if constexpr (Count > 1) collect(op, warp, stored);
  Access access(warp, op, op.mode<AccessMode>(), Count == 1 ? warp.lanes<void>(op.slots[1]) : &stored, kHeld);
  const Addresses addresses = addresses_of(op, warp, 0);
  if (may_be_undefined(op, warp)) give_undefined(access, std::span(op.site->operands).subspan(1));
  if (const Reach* reach = fit_as_usual<kSize>(access, addresses)) [[likely]] {
    access.show(false, [&] { write_plainly<kSize, kHeld>(access); });
    warp.block().habits().note_miss(op, access, *reach);
  } else {
    out_of_line<write_lanes<kSize, kHeld>>(access, addresses);
  }
}

template <auto Move>
const Op* move_and_proceed(const Op* op, Warp& warp) {
  Move(*op, warp);
  return warp.proceed(op + 1);
}

// Vectors of bytes and shorts are too rare to be worth a second copy.
template <class Element, size_t Count, auto Move>
[[gnu::noinline]] const Op* move_without_habit(const Op* op, Warp& warp) {
  if constexpr (Count > 1 && sizeof(Element) < 4) {
    return move_and_proceed<Move>(op, warp);
  } else {
    return with_wide_vectors<move_and_proceed<Move>, const Op*, const Op*, Warp&>(op, warp);
  }
}

// These two return false, having moved nothing, if the access does not follow the habit.
template <class Element, size_t Count>
bool load_by_habit(Habit& habit, const Op& op, Warp& warp) {
  constexpr size_t kSize = sizeof(Element) * Count;
  int64_t shift = 0;
  if (!habit.begin<kSize>(op, warp, Count, shift)) return false;
  if constexpr (Count == 1) {
    auto* results = warp.results<Stored<Element>>(op.slots[0]);
    read_warp<kSize, sizeof *results>(reinterpret_cast<std::byte*>(results), habit.data(shift),
                                      habit.offsets());
    if constexpr (kSize < 4 && std::is_signed_v<Element>) extend<Element>(results, kAllLanes);
  } else {
    alignas(32) PerLane<std::array<Element, Count>> loaded;
    const void* values = habit.data(shift) + habit.offsets().from_base[0];
    if (habit.pattern() == Access::Pattern::scattered) {
      read_warp<kSize, kSize>(reinterpret_cast<std::byte*>(&loaded), habit.data(shift), habit.offsets());
      values = &loaded;
    }
    spread(op, warp, static_cast<const std::array<Element, Count>*>(values),
           habit.pattern() == Access::Pattern::uniform);
  }
  habit.finish();
  return true;
}

template <class Element, size_t Count>
bool store_by_habit(Habit& habit, const Op& op, Warp& warp) {
  constexpr size_t kSize = sizeof(Element) * Count;
  int64_t shift = 0;
  if (!habit.begin<kSize>(op, warp, 0, shift)) return false;
  if constexpr (Count == 1) {
    write_warp<kSize, sizeof(Stored<Element>)>(habit.data(shift), warp.lanes<std::byte>(op.slots[1]),
                                               habit.offsets());
  } else {
    alignas(32) PerLane<std::array<Element, Count>> stored;
    collect(op, warp, stored);
    write_warp<kSize, kSize>(habit.data(shift), reinterpret_cast<const std::byte*>(&stored), habit.offsets());
  }
  habit.finish();
  return true;
}

template <auto ByHabit, Handler Otherwise>
const Op* move_by_habit(const Op* op, Warp& warp) {
  Habit* habit = warp.block().habits().of(*op);
  return habit != nullptr && ByHabit(*habit, *op, warp) ? warp.proceed(op + 1) : Otherwise(op, warp);
}

template <class Element, size_t Count, auto Move, auto ByHabit>
constexpr Handler kWithHabit =
    with_wide_vectors<move_by_habit<ByHabit, move_without_habit<Element, Count, Move>>, const Op*, const Op*,
                      Warp&>;

// Strong accesses and local memory get no habits.
template <class Element, size_t Count, auto Move, auto ByHabit>
Handler handler_for(AccessMode mode) {
  if (!has_wide_vectors()) return move_and_proceed<Move>;
  if (mode.is_strong() || mode.space == Space::local) return move_without_habit<Element, Count, Move>;
  return kWithHabit<Element, Count, Move, ByHabit>;
}

[[gnu::noinline]] const Op* load_words(const Op* op, Warp& warp) {
  return kWithHabit<uint32_t, 1, load<uint32_t, 1>, load_by_habit<uint32_t, 1>>(op, warp);
}

// The quick way for words of a shared array that no observer is watching, as in the inner loop of a tiled
// kernel. Every eight lanes must take a row, or else every eight one word.
const Op* load_tile_words(const Op* op, Warp& warp) {
  const Reach& reach = warp.block().reaches().of(*op);
  if (reach.op != op || !reach.region->is_unwatched || warp.active() != kAllLanes ||
      may_be_undefined(*op, warp))
    return load_words(op, warp);
  const auto* addresses = warp.lanes<uint32_t>(op->slots[1]);
  const bool has_rows = addresses[1] != addresses[0];
  const Words steps = has_rows ? kFirstEight * 4 : Words{};
  std::array<uint32_t, kWarpSize / kEight> offsets;
  Words strays{};
  uint32_t all = 0;
  uint32_t highest = 0;
#pragma GCC unroll 4
  for (size_t eight = 0; eight < offsets.size(); ++eight) {
    const uint32_t first = addresses[eight * kEight];
    strays |= (vector_at(addresses + eight * kEight) - steps) ^ first;
    all |= offsets[eight] = first + static_cast<uint32_t>(op->immediate - reach.begin);
    highest = std::max(highest, offsets[eight]);
  }
  if (has_any_bit(strays) || all % 4 != 0 || uint64_t{highest} + steps[kEight - 1] > reach.last)
    return load_words(op, warp);
  const std::byte* data = reach.region->data + reach.base;
  auto* results = warp.results<Words>(op->slots[0]);
#pragma GCC unroll 4
  for (size_t eight = 0; eight < offsets.size(); ++eight) {
    const std::byte* from = data + offsets[eight];
    put_vector(results + eight, has_rows ? vector_at(from) : repeated(vector_at<uint32_t>(from)));
  }
  return warp.proceed(op + 1);
}

// Calls `choose` with a value of the elements' type, and their count as a constant.
template <bool MindsSign, class Choose>
Handler by_elements(const std::vector<Value>& elements, Choose choose) {
  return by_element<MindsSign>(elements[0].type, [&]<class T>(T element) -> Handler {
    if (elements.size() == 1) return choose(element, std::integral_constant<size_t, 1>());
    return elements.size() == 2 ? choose(element, std::integral_constant<size_t, 2>())
                                : choose(element, std::integral_constant<size_t, 4>());
  });
}

}  // namespace

Handler load_handler(const std::vector<Value>& elements, AccessMode mode) {
  const bool may_be_of_tile = has_wide_vectors() && mode.space == Space::shared && mode.is_narrow_address &&
                              !mode.is_strong() && !mode.has_condition_of_use && mode.size == 4 &&
                              elements.size() == 1;
  if (may_be_of_tile) return vectorized<load_tile_words>();
  return by_elements<true>(elements, [&]<class T>(T, auto count) {
    return handler_for<T, count, load<T, count>, load_by_habit<T, count>>(mode);
  });
}

Handler store_handler(const std::vector<Value>& elements, AccessMode mode) {
  return by_elements<false>(elements, [&]<class T>(T, auto count) {
    return handler_for<T, count, store<T, count>, store_by_habit<T, count>>(mode);
  });
}

}  // namespace warpcheck::machine::isa
