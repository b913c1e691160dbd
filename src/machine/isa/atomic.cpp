// Atomic updates and fences.
#include <mutex>

#include "machine/isa/access_mode.hpp"
#include "machine/isa/float_formats.hpp"
#include "machine/transfer.hpp"

namespace warpcheck::machine::isa {
namespace {

// A word of global memory is contended if other workers or the host may touch it. Shared memory never is.
template <class T, class Function>
T update_word(std::byte* data, bool is_contended, Function function) {
  T old;
  if constexpr (sizeof(T) == 16) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    std::memcpy(&old, data, sizeof old);
    const T fresh = function(old);
    copy_whole<sizeof(T)>(data, reinterpret_cast<const std::byte*>(&fresh), false);
  } else if (const std::atomic_ref<T> word(*reinterpret_cast<T*>(data)); is_contended) {
    old = word.load(std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, function(old))) {
    }
  } else {
    old = word.load(std::memory_order_relaxed);
    word.store(function(old), std::memory_order_relaxed);
  }
  return old;
}

// Returns a function that gives each lane's value of one element.
template <class T>
auto reader_of(const Warp& warp, std::span<const Value> values, size_t element) {
  if constexpr (sizeof(T) == 16) {
    return [low = reader_of<uint64_t>(warp, values, 0), high = reader_of<uint64_t>(warp, values, 1)](
               int lane) { return T{high(lane)} << 64 | low(lane); };
  } else {
    return [lanes = warp.lanes<Stored<T>>(values[element].slot)](int lane) {
      return static_cast<T>(lanes[lane]);
    };
  }
}

// Leaves the update to be applied later, or returns false if it must be made now.
template <class T, class Combine>
bool leave_pending(const Access& access, std::span<const Value> operands) {
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    PendingUpdates* pending = access.warp.block().pending_updates();
    if (pending == nullptr || !can_be_pending(access)) return false;
    static constexpr auto kMerge = [](uint64_t first, uint64_t second) -> T {
      return Combine()(static_cast<T>(first), static_cast<T>(second), 0, true);
    };
    const auto apply = [](std::byte* word, uint64_t operand) {
      update_word<T>(word, true, [&](T old) { return kMerge(old, operand); });
    };
    pending->begin(access);
    const auto operand_of = reader_of<T>(access.warp, operands, 0);
    for (const int lane : EachLane(access.lanes))
      pending->add(access.data(lane), operand_of(lane), apply, kMerge);
    return true;
  }
  return false;
}

// Each lane has `count` elements, of which this updates one.
template <class T, class Combine, bool IsContended>
void update_lanes(const Access& access, std::span<const Value> firsts, std::span<const Value> seconds,
                  size_t element, size_t count) {
  const bool is_global = access.region->space == Space::global;
  std::byte* const data = access.region->data + access.offsets.base + element * sizeof(T);
  const uint32_t* const offsets = access.offsets.from_base.data();
  const auto first_of = reader_of<T>(access.warp, firsts, element);
  const auto second_of = reader_of<T>(access.warp, seconds, element);
  T* const olds = reinterpret_cast<T*>(access.values) + element;
  for (const int lane : EachLane(access.lanes)) {
    olds[lane * count] = update_word<T>(data + offsets[lane], IsContended, [&](T old) -> T {
      return Combine()(old, first_of(lane), second_of(lane), is_global);
    });
  }
}

// Operands: the results, the address and the values. A compare-and-swap then has the values to store.
template <class T, class Combine>
const Op* update(const Op* op, Warp& warp) {
  const std::span<const Value> operands = op->site->operands;
  const size_t registers = op->site->output_count;
  const std::span<const Value> firsts = operands.subspan(registers + 1, registers);
  const std::span<const Value> seconds = operands.last(registers);
  const auto mode = op->mode<AccessMode>();
  const size_t count = mode.size / sizeof(T);
  alignas(32) std::array<T, kWarpSize * 16 / sizeof(T)> olds;  // Each lane has `count`.
  Access access(warp, *op, mode, &olds, mode.size);
  const bool is_traced = may_be_undefined(*op, warp);
  const Lanes wild = is_traced ? require_defined(*op, warp, operands[registers], Use::address) : 0;
  for (size_t index = registers + 1; is_traced && index < operands.size(); ++index)
    require_defined(*op, warp, operands[index], Use::atomic);
  access.carry_out({warp.lanes<void>(operands[registers].slot), op->immediate, wild}, [&] {
    if (leave_pending<T, Combine>(access, firsts)) return;
    const bool is_contended =
        access.region->space == Space::global &&
        (warp.block().launch().has_rivals() || access.region->allocation->is_host_visible());
    for (size_t element = 0; element < count; ++element) {
      const auto update_all = is_contended ? update_lanes<T, Combine, true> : update_lanes<T, Combine, false>;
      update_all(access, firsts, seconds, element, count);
    }
    if (mode.is_result_used) access.note_poll();
  });
  if (!mode.is_result_used) return warp.proceed(op + 1);
  using Register = std::conditional_t<sizeof(T) == 16, uint64_t, T>;
  for (const int lane : EachLane(access.rejected)) std::memset(access.value(lane), 0, mode.size);
  for (size_t element = 0; element < registers; ++element) {
    auto* results = warp.lanes<Stored<Register>>(operands[element].slot);
    for_each_lane(warp.active(), [&](int lane) {
      results[lane] = reinterpret_cast<const Register*>(&olds[lane * count])[element];
    });
  }
  if (access.undefined.lanes != 0 || is_traced) take_undefined(access, operands.first(registers), false);
  return op + 1;
}

template <class T, class Function>
Handler binary(Function /*function*/) {
  return update<T, decltype([](T old, T value, T /*second*/, bool /*is_global*/) {
                  return Function()(old, value);
                })>;
}

template <class T>
struct CompareAndSwap {
  T operator()(T old, T expected, T desired, bool /*is_global*/) const {
    return old == expected ? desired : old;
  }
};

template <class T>
struct Exchanged {
  T operator()(T /*old*/, T value, T /*second*/, bool /*is_global*/) const { return value; }
};

struct SingleSum {
  uint32_t operator()(uint32_t old, uint32_t value, uint32_t /*second*/, bool is_global) const {
    const auto flush = [&](float some) { return is_global ? flushed(some) : some; };
    return std::bit_cast<uint32_t>(
        canonical(flush(flush(std::bit_cast<float>(old)) + flush(std::bit_cast<float>(value)))));
  }
};

template <Type Element>
Handler of_halves(const Lowering& l) {
  using Bits = std::conditional_t<is_float_pair(Element), uint32_t, uint16_t>;
  const auto with = []<class Function>(Function) {
    return binary<Bits>([](uint32_t a, uint32_t b) {
      constexpr FloatFormat kFormat = format_of(Element);
      const auto at = [&](int shift) {
        return encode(kFormat, Function()(decode(kFormat, a >> shift), decode(kFormat, b >> shift))) << shift;
      };
      return at(0) | at(16);
    });
  };
  if (l.has(".add")) return with([](double a, double b) { return sum_to_odd(a, b); });
  if (l.has(".min")) return with([](double a, double b) { return extremum(a, b, false); });
  return with([](double a, double b) { return extremum(a, b, true); });
}

Handler handler_of(const Lowering& l) {
  switch (l.type()) {
    case Type::f16:
      return of_halves<Type::f16>(l);
    case Type::f16x2:
      return of_halves<Type::f16x2>(l);
    case Type::bf16:
      return of_halves<Type::bf16>(l);
    case Type::bf16x2:
      return of_halves<Type::bf16x2>(l);
    case Type::f32:
      return update<uint32_t, SingleSum>;
    case Type::f64:
      return binary<uint64_t>([](uint64_t a, uint64_t b) {
        return std::bit_cast<uint64_t>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
      });
    case Type::b16:
      return update<uint16_t, CompareAndSwap<uint16_t>>;
    case Type::b128:
      return l.has(".cas") ? update<Uint128, CompareAndSwap<Uint128>> : update<Uint128, Exchanged<Uint128>>;
    default:
      break;
  }
  if (l.has(".inc"))
    return binary<uint32_t>([](uint32_t old, uint32_t last) { return old >= last ? 0 : old + 1; });
  if (l.has(".dec"))
    return binary<uint32_t>(
        [](uint32_t old, uint32_t last) { return old == 0 || old > last ? last : old - 1; });
  if (l.has(".min"))
    return by_word(l.type(), []<class T>(T) { return binary<T>([](T a, T b) { return std::min(a, b); }); });
  if (l.has(".max"))
    return by_word(l.type(), []<class T>(T) { return binary<T>([](T a, T b) { return std::max(a, b); }); });
  return by_width(l.type(), [&]<class T>(T) -> Handler {
    if (l.has(".add")) return binary<T>(std::plus());
    if (l.has(".and")) return binary<T>(std::bit_and());
    if (l.has(".or")) return binary<T>(std::bit_or());
    if (l.has(".xor")) return binary<T>(std::bit_xor());
    return l.has(".cas") ? update<T, CompareAndSwap<T>> : update<T, Exchanged<T>>;
  });
}

Effect effect_of(const Lowering& l, bool is_result_used) {
  if (l.has(".exch")) return Effect::replaces;
  if (l.has(".cas")) return Effect::compares;
  const bool commutes = !is_result_used && !is_float(l.type()) && !l.has(".inc") && !l.has(".dec");
  return commutes ? Effect::commutes : Effect::other;
}

void lower_update(Lowering& l) {
  const size_t first = opcode_of(l.instruction()) == "atom" ? 1 : 0;
  l.expect_operands(first + 2 + (l.has(".cas") ? 1 : 0) + (l.has(".L2::cache_hint") ? 1 : 0));
  const Address address = l.address(l.operand(first));
  std::vector<Value> inputs = elements_to_store(l, first + 1, l.type());
  AccessMode mode =
      access_mode(Action::update, l.space(), address, ptx::size_of(inputs[0].type) * inputs.size());
  if (mode.size > 16) Lowering::refuse("it updates over 16 bytes a thread");
  mode.ordering = ordering_of(l, Ordering::relaxed);
  mode.scope = scope_of(l);
  mode.is_result_used = first == 1 && l.is_ever_read(l.operand(0));
  mode.effect = effect_of(l, mode.is_result_used);
  mode.may_cover_neighbours = mode.effect == Effect::compares && mode.size <= 4;
  if (mode.effect == Effect::compares) l.kernel().abilities().compares_and_swaps = true;
  if (mode.effect == Effect::commutes && l.space() != Space::shared)
    l.kernel().abilities().has_commuting_updates = true;
  const std::vector<Value> results = mode.is_result_used
                                         ? elements_to_load(l, 0, l.type())
                                         : std::vector(inputs.size(), l.temporary(inputs[0].type));
  if (l.has(".cas")) std::ranges::copy(elements_to_store(l, first + 2, l.type()), std::back_inserter(inputs));
  inputs.insert(inputs.begin(), address.base);
  l.emit(handler_of(l), results, inputs, {Flow::own}).with_mode(mode).immediate = address.displacement;
}

const Op* fence(const Op* op, Warp& warp) {
  if (op->mode<Fence>().scope >= Scope::device) std::atomic_thread_fence(std::memory_order_seq_cst);
  warp.block().notify(&BlockObserver::on_fence, warp.place(*op), op->mode<Fence>());
  return op + 1;
}

const Op* proxy_fence(const Op* op, Warp& warp) {
  warp.block().notify(&BlockObserver::on_proxy_fence, warp.place(*op));
  return op + 1;
}

void lower_fence(Lowering& l) {
  l.expect_operands(0);
  l.kernel().abilities().orders_memory = true;
  l.emit(fence, {}, {})
      .with_mode(Fence{.scope = scope_of(l), .acquires = !l.has(".release"), .releases = !l.has(".acquire")});
}

}  // namespace

void add_atomic_forms(Forms& forms) {
  const std::string where =
      std::string(" [") + kScopes + "] [.global|.shared|.shared::cta|.shared::cluster] [.L2::cache_hint] ";
  const std::string atom = "atom [.relaxed|.acquire|.release|.acq_rel]" + where;
  for (const std::string& head : {atom, "red [.relaxed|.release]" + where}) {
    for (const char* tail :
         {".and|.or|.xor .b32|.b64", ".add|.min|.max .u32|.s32|.u64|.s64", ".inc|.dec .u32", ".add .f64",
          ".add [.v2|.v4] .f32", ".add|.min|.max .noftz [.v2|.v4|.v8] .f16|.f16x2|.bf16|.bf16x2"}) {
      forms.add(head + tail, lower_update);
    }
  }
  forms.add(atom + ".cas .b16|.b32|.b64|.b128", lower_update);
  forms.add(atom + ".exch .b32|.b64|.b128", lower_update);
  forms.add("membar .cta|.gl|.sys", lower_fence);
  forms.add(std::string("fence [.sc|.acq_rel|.acquire|.release] ") + kScopes, lower_fence);
  // These order only some operations, but are taken to order all.
  forms.add("fence .mbarrier_init .release .cluster", lower_fence);
  forms.add("fence .acquire .sync_restrict::shared::cluster .cluster", lower_fence);
  forms.add("fence .release .sync_restrict::shared::cta .cluster", lower_fence);
  // This device has one view of memory, whichever way it is reached, so only observers heed a proxy fence.
  forms.add("fence .proxy .alias|.async [.global|.shared::cta|.shared::cluster]", [](Lowering& l) {
    if (l.has(".async") && !l.has(".global")) l.emit(proxy_fence, {}, {});
  });
  forms.add("membar .proxy .alias", [](Lowering& /*l*/) {});
}

}  // namespace warpcheck::machine::isa
