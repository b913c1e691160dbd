#include "machine/habit.hpp"
#include "machine/isa/access_mode.hpp"
#include "machine/transfer.hpp"
#include "ptx/analysis/access_roles.hpp"
#include "ptx/conditions_of_use.hpp"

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

// Operands: the elements, then the address.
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

// Operands: the address, then the elements.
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

// The immediate is an offset in the launch's arguments.
template <class Element>
const Op* load_parameter(const Op* op, Warp& warp) {
  Element value;
  std::memcpy(&value, &warp.block().launch().config().arguments[op->immediate], sizeof value);
  return produce<Stored<Element>>(op, warp,
                                  [&](Stored<Element>* results) { std::fill_n(results, kWarpSize, value); });
}

template <bool MindsSign, class Choose>
Handler by_element(Type type, Choose choose) {
  if constexpr (MindsSign) {
    if (type == Type::s8) return choose(int8_t{});
    if (type == Type::s16) return choose(int16_t{});
  }
  if (ptx::size_of(type) == 1) return choose(uint8_t{});
  return ptx::size_of(type) == 2 ? choose(uint16_t{}) : by_width(type, choose);
}

// Vectors of bytes and shorts are too rare to be worth a second copy.
template <class Element, size_t Count, auto Move>
[[gnu::noinline]] const Op* move_without_habit(const Op* op, Warp& warp) {
  if constexpr (Count > 1 && sizeof(Element) < 4)
    return move_and_proceed<Move>(op, warp);
  else
    return with_wide_vectors<move_and_proceed<Move>, const Op*, const Op*, Warp&>(op, warp);
}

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
[[gnu::noinline]] const Op* move_quickly(const Op* op, Warp& warp) {
  return with_wide_vectors<move_by_habit<ByHabit, move_without_habit<Element, Count, Move>>, const Op*,
                           const Op*, Warp&>(op, warp);
}

template <class Element, size_t Count, auto Move, auto ByHabit>
Handler handler_for(AccessMode mode) {
  if (!has_wide_vectors()) return move_and_proceed<Move>;
  if (mode.is_strong() || mode.space == Space::local) return move_without_habit<Element, Count, Move>;
  return with_wide_vectors<move_by_habit<ByHabit, move_without_habit<Element, Count, Move>>, const Op*,
                           const Op*, Warp&>;
}

constexpr Handler kLoadWords = move_quickly<uint32_t, 1, load<uint32_t, 1>, load_by_habit<uint32_t, 1>>;

// The quick way for words of a shared array that no observer is watching, as in the inner loop of a tiled
// kernel. Every eight lanes must take a row, or else every eight one word.
const Op* load_tile_words(const Op* op, Warp& warp) {
  const Reach& reach = warp.block().reaches().of(*op);
  if (reach.op != op || !reach.region->is_unwatched || warp.active() != kAllLanes ||
      may_be_undefined(*op, warp))
    return kLoadWords(op, warp);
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
    return kLoadWords(op, warp);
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

Handler load_handler(const std::vector<Value>& elements, AccessMode mode) {
  return by_elements<true>(elements, [&]<class T>(T, auto count) {
    return handler_for<T, count, load<T, count>, load_by_habit<T, count>>(mode);
  });
}

bool lower_as_parameter(Lowering& l) {
  const ptx::Operand& address = l.operand(1);
  const auto index = l.kernel_parameter(address.parts[0]);
  if (!index || l.type() == Type::b128) return false;
  const Parameter& parameter = l.kernel().parameters()[*index];
  const std::vector<ptx::Operand> parts = l.parts(0);
  const uint32_t size = ptx::size_of(l.type());
  if (address.value < 0 || static_cast<uint64_t>(address.value) + size * parts.size() > parameter.size)
    return false;
  const Handler handler =
      by_element<true>(l.type(), []<class T>(T) { return vectorized<load_parameter<T>>(); });
  uint32_t offset = parameter.offset + address.value;
  for (const ptx::Operand& part : parts) {
    if (l.can_alias(part, l.type())) {
      l.alias(part, l.argument(offset, l.type()));
    } else {
      l.emit(handler, {l.output(part, l.type(), Fit::loose)}, {}, {Flow::bitwise}).immediate = offset;
    }
    offset += size;
  }
  return true;
}

AccessMode mode_of(Lowering& l, Action action, const Address& address, const std::vector<Value>& elements) {
  AccessMode mode = access_mode(action, l.space(), address, ptx::size_of(elements[0].type) * elements.size());
  // Asking to bypass the nearest cache is how older code polls, and it works as volatile does.
  const bool bypasses_cache = l.has(".cv") || l.has(".wt");
  mode.ordering = ordering_of(l, bypasses_cache ? Ordering::volatile_ : Ordering::weak);
  mode.scope = mode.ordering == Ordering::volatile_ ? Scope::system : scope_of(l);
  if (mode.size < 4 &&
      (mode.space == Space::generic || mode.space == Space::global || mode.space == Space::shared))
    l.kernel().abilities().moves_parts_of_words = true;
  return mode;
}

// An atomic load of a byte reads two, and a loop that swaps part of a word first reads all four.
bool may_cover_neighbours(const Lowering& l, AccessMode mode) {
  if (mode.size != 2 && mode.size != 4) return false;
  return mode.ordering >= Ordering::relaxed ||
         (mode.size == 4 && ptx::shares_address_with_swap(l.instruction(), *l.code().body, l.def_use()));
}

void lower_load(Lowering& l) {
  const bool has_condition = ptx::has_condition_of_use(l.instruction(), *l.code().body);
  l.expect_operands((l.has(".L2::cache_hint") ? 3 : 2) + (has_condition ? 1 : 0));
  const Address address = l.address(l.operand(1));
  if (lower_as_parameter(l)) return;
  const std::vector<Value> elements = elements_to_load(l, 0, l.type());
  AccessMode mode = mode_of(l, Action::read, address, elements);
  mode.is_widened = (l.instruction().used_bytes & UINT32_MAX >> (32 - mode.size)) != 0;
  mode.may_cover_neighbours = may_cover_neighbours(l, mode);
  mode.may_be_awaited =
      !l.has(".volatile") || ptx::may_be_awaited(l.instruction(), *l.code().body, l.def_use());
  mode.is_read_only = l.has(".nc");
  if (mode.is_read_only) l.kernel().abilities().has_read_only_loads = true;
  if (!has_condition) return emit_load(l, elements, address, mode);
  mode.has_condition_of_use = true;
  l.emit(load_handler(elements, mode), elements, {address.base, l.input(l.operand_count() - 1, Type::pred)},
         {Flow::own})
      .with_mode(mode)
      .immediate = address.displacement;
}

void lower_store(Lowering& l) {
  l.expect_operands(l.has(".L2::cache_hint") ? 3 : 2);
  const Address address = l.address(l.operand(0));
  const std::vector<Value> elements = elements_to_store(l, 1, l.type());
  AccessMode mode = mode_of(l, Action::write, address, elements);
  mode.stores_back = l.has(".volatile") && ptx::stores_back(l.instruction(), *l.code().body, l.def_use());
  emit_store(l, address, elements, mode);
}

// An op has room for the slots of only eight operands, so eight words are moved as four pairs.
void lower_load_of_eight(Lowering& l) {
  l.expect_operands(2 + hint_count(l));
  const Address address = l.address(l.operand(1));
  const std::vector<Value> words = elements_to_load(l, 0, l.type());
  std::vector<Value> pairs(words.size() / 2);
  std::ranges::generate(pairs, [&] { return l.temporary(Type::b64); });
  AccessMode mode = mode_of(l, Action::read, address, pairs);
  mode.is_widened = l.instruction().used_bytes != 0;
  mode.is_read_only = l.has(".nc");
  if (mode.is_read_only) l.kernel().abilities().has_read_only_loads = true;
  emit_load(l, pairs, address, mode);
  for (size_t index = 0; index < words.size(); ++index)
    emit_extract(l, words[index], pairs[index / 2], index % 2 * 32);
}

void lower_store_of_eight(Lowering& l) {
  l.expect_operands(2 + hint_count(l));
  const Address address = l.address(l.operand(0));
  const std::vector<Value> words = elements_to_store(l, 1, l.type());
  std::vector<Value> pairs;
  for (size_t index = 0; index < words.size(); index += 2)
    pairs.push_back(emit_pack(l, l.temporary(Type::b64), words[index], words[index + 1]));
  emit_store(l, address, pairs, mode_of(l, Action::write, address, pairs));
}

template <class Take>
std::vector<Value> elements_of(Lowering& l, size_t operand, Type type, Take take) {
  const std::vector<ptx::Operand> parts = l.parts(operand);
  if (parts.size() != (l.has(".v8") ? 8 : l.has(".v4") ? 4 : l.has(".v2") ? 2 : 1)) {
    Lowering::refuse("its vector has the wrong length");
  }
  std::vector<Value> elements;
  for (const ptx::Operand& part : parts) {
    if (type == Type::b128) {
      std::ranges::copy(l.halves(part), std::back_inserter(elements));
    } else {
      elements.push_back(take(part));
    }
  }
  return elements;
}

Address address_of_variable(Lowering& l, const ptx::Operand& variable) {
  return l.address({.kind = ptx::Operand::Kind::address, .parts = {variable}});
}

void add_hints(Forms& forms) {
  const auto ignore = [](Lowering& /*l*/) {};
  forms.add("prefetch [.global|.local] .L1|.L2|.L2::evict_last|.L2::evict_normal", ignore);
  forms.add("prefetchu .L1", ignore);
  forms.add("applypriority [.global] .L2::evict_normal", ignore);
  forms.add("discard [.global] .L2", ignore);
  forms.add(
      "createpolicy [.range|.fractional|.cvt] [.global] "
      ".L2|.L2::evict_last|.L2::evict_normal|.L2::evict_first|"
      ".L2::evict_unchanged [.L2::evict_first|.L2::evict_unchanged] .b64",
      [](Lowering& l) { emit_move(l, l.output(0, Type::b64), l.constant(0, Type::b64)); });
}

}  // namespace

std::vector<Value> elements_to_load(Lowering& l, size_t operand, Type type) {
  return elements_of(l, operand, type,
                     [&](const ptx::Operand& part) { return l.output(part, type, Fit::loose); });
}

std::vector<Value> elements_to_store(Lowering& l, size_t operand, Type type) {
  return elements_of(l, operand, type,
                     [&](const ptx::Operand& part) { return l.input(part, type, Fit::loose); });
}

void emit_load(Lowering& l, const std::vector<Value>& elements, const Address& address, AccessMode mode) {
  const bool may_be_of_tile = has_wide_vectors() && mode.space == Space::shared && mode.is_narrow_address &&
                              !mode.is_strong() && mode.size == 4 && elements.size() == 1;
  const Handler handler = may_be_of_tile ? vectorized<load_tile_words>() : load_handler(elements, mode);
  l.emit(handler, elements, {address.base}, {Flow::own}).with_mode(mode).immediate = address.displacement;
}

void emit_store(Lowering& l, const Address& address, const std::vector<Value>& elements, AccessMode mode) {
  const Handler handler = by_elements<false>(elements, [&]<class T>(T, auto count) {
    return handler_for<T, count, store<T, count>, store_by_habit<T, count>>(mode);
  });
  std::vector<Value> inputs{address.base};
  std::ranges::copy(elements, std::back_inserter(inputs));
  l.emit(handler, {}, inputs, {Flow::own}).with_mode(mode).immediate = address.displacement;
}

Value emit_load_argument(Lowering& l, const ptx::Operand& variable, Type type) {
  const Address address = address_of_variable(l, variable);
  const Value value = l.temporary(type);
  emit_load(l, {value}, address, access_mode(Action::read, Space::param, address, ptx::size_of(type)));
  return value;
}

void emit_store_result(Lowering& l, const ptx::Operand& variable, Value value) {
  const Address address = address_of_variable(l, variable);
  emit_store(l, address, {value},
             access_mode(Action::write, Space::param, address, ptx::size_of(value.type)));
}

std::optional<uint64_t> read_for_lane(const Op& op, Warp& warp, int lane, uint64_t address, uint32_t size) {
  const Warp::View view(warp, warp.frame(), lane_bit(lane));
  uint64_t value = 0;
  Access access(warp, op, {.size = static_cast<uint8_t>(size)}, &value, 0);
  access.read(at_address(address));
  if (access.undefined.lanes != 0) {
    warp.block().launch().notify(&Observer::on_undefined_use, warp.place(op), Use::argument,
                                 access.undefined.origins[lane]);
  }
  return access.rejected == 0 ? std::optional(value) : std::nullopt;
}

void add_load_store_forms(Forms& forms) {
  const std::string spaces =
      " [.global|.shared|.shared::cta|.shared::cluster|.local|.const|.param|.param::entry|.param::func]";
  const std::string hints =
      " [.L1::evict_normal|.L1::evict_unchanged|.L1::evict_first|.L1::evict_last|.L1::no_allocate] "
      "[.L2::cache_hint]";
  const std::string data =
      " [.v2|.v4] .b8|.b16|.b32|.b64|.b128|.u8|.u16|.u32|.u64|.s8|.s16|.s32|.s64|.f32|.f64";
  const std::string prefetches = " [.L2::64B|.L2::128B|.L2::256B]";
  const std::string scopes = kScopes;
  forms.add("ld [.weak|.volatile]" + spaces + " [.ca|.cg|.cs|.lu|.cv] [.nc]" + hints + prefetches + data,
            lower_load);
  forms.add("ld [.mmio] .relaxed|.acquire " + scopes + spaces + hints + prefetches + data, lower_load);
  forms.add("ldu [.global]" + data, lower_load);
  forms.add("st [.weak|.volatile]" + spaces + " [.wb|.cg|.cs|.wt]" + hints + data, lower_store);
  forms.add("st [.mmio] .relaxed|.release " + scopes + spaces + hints + data, lower_store);
  // These move 256 bits, on sm_100 and later.
  const std::string wide = " [.global]" + hints + " [.L2::evict_normal|.L2::evict_first|.L2::evict_last]";
  const std::string load = "ld [.weak|.volatile|.relaxed|.acquire] [" + scopes +
                           "] [.ca|.cg|.cs|.lu|.cv] [.nc]" + wide + prefetches;
  const std::string store =
      "st [.weak|.volatile|.relaxed|.release] [" + scopes + "] [.wb|.cg|.cs|.wt]" + wide;
  forms.add(load + " .v8 .b32|.u32|.s32|.f32", lower_load_of_eight);
  forms.add(load + " .v4 .b64|.u64|.s64|.f64", lower_load);
  forms.add(store + " .v8 .b32|.u32|.s32|.f32", lower_store_of_eight);
  forms.add(store + " .v4 .b64|.u64|.s64|.f64", lower_store);
  add_hints(forms);
}

}  // namespace warpcheck::machine::isa
