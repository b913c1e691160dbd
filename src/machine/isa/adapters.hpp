// Adapters turn a pure function of typed scalars into an op for a whole warp. A bool is a predicate, and a
// last parameter that is a struct is the op's mode. If a value has fewer than 32 bits, the bits above it are
// arbitrary.
#pragma once

#include <tuple>

#include "machine/isa/common_ops.hpp"
#include "machine/vector_isa.hpp"
#include "machine/vectors.hpp"
#include "machine/warp.hpp"

namespace warpcheck::machine::isa {

template <class T>
using Stored =
    std::conditional_t<(sizeof(T) >= 4), T, std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>;

// These copy the active lanes of the warp's scratch register to the op's result.
extern Handler keep_active_narrow;
extern Handler keep_active_wide;

// `fill` writes all 32 lanes of the op's result, and only those of the active lanes are kept.
template <class T, class Fill>
const Op* produce(const Op* op, Warp& warp, Fill fill) {
  fill(warp.owns_frame() ? warp.results<T>(op->slots[0]) : warp.scratch<T>());
  if (warp.owns_frame()) [[likely]]
    return warp.proceed(op + 1);
  return sizeof(T) == 8 ? keep_active_wide(op, warp) : keep_active_narrow(op, warp);
}

// `Bits` is the width in which the loop works.
template <class T, class Bits>
auto reader_of(const Op& op, const Warp& warp, size_t operand) {
  if constexpr (std::is_class_v<T>) {
    return [mode = op.mode<T>()](int /*lane*/) { return mode; };
  } else if constexpr (std::is_same_v<T, bool>) {
    return [mask = Bits{warp.predicate(op.slots[operand])}](int lane) {
      return (mask & kLaneBits<Bits>[lane]) != 0;
    };
  } else {
    return
        [lanes = warp.lanes<Stored<T>>(op.slots[operand])](int lane) { return static_cast<T>(lanes[lane]); };
  }
}

template <class Function, class Signature = decltype(&Function::operator())>
struct Adapter;

template <class Function, class Result, class... Inputs>
struct Adapter<Function, Result (Function::*)(Inputs...) const> {
  static constexpr size_t kArity = ((std::is_class_v<Inputs> ? 0 : 1) + ...);
  using Bits =
      std::conditional_t<((sizeof(Inputs) == 8 && !std::is_class_v<Inputs>) || ...), uint64_t, uint32_t>;

  template <size_t... Places>
  static auto bind(const Op& op, const Warp& warp, std::index_sequence<Places...> /*places*/) {
    return [... readers = reader_of<Inputs, Bits>(op, warp, Places + 1)](int lane) {
      return Function()(readers(lane)...);
    };
  }

  // A predicate result is inverted in the lanes set in the op's immediate.
  template <bool IsDense>
  static const Op* run(const Op* op, Warp& warp) {
    const auto at = bind(*op, warp, std::index_sequence_for<Inputs...>());
    if constexpr (std::is_same_v<Result, bool>) {
      Bits mask = 0;
      if constexpr (IsDense) {
        for (int lane = 0; lane < kWarpSize; ++lane) mask |= kLaneBits<Bits>[lane] & (Bits{0} - at(lane));
      } else {
        mask = lanes_where(warp.active(), at);
      }
      warp.set_predicate(op->slots[0], mask ^ op->immediate);
    } else if constexpr (IsDense) {
      return produce<Stored<Result>>(op, warp, [&](Stored<Result>* results) {
#pragma GCC ivdep
        for (int lane = 0; lane < kWarpSize; ++lane) results[lane] = +at(lane);
      });
    } else {
      auto* results = warp.lanes<Stored<Result>>(op->slots[0]);
      for (const int lane : EachLane(warp.active())) results[lane] = +at(lane);
    }
    return warp.proceed(op + 1);
  }
};

// What a quick way of computing gives. Where it is not sure, the plain way has to be taken.
template <class T>
struct Attempt {
  Attempt(T own, bool is_sure) : value(own), doubt(is_sure ? 0 : 1) {}

  T value;
  uint32_t doubt;  // A loop that carries a bool does not vectorise.
};

template <class Quick, class Plain, class Signature = decltype(&Plain::operator())>
struct TwoWays;

template <class Quick, class Plain, class Result, class... Inputs>
struct TwoWays<Quick, Plain, Result (Plain::*)(Inputs...) const> {
  [[gnu::noinline]] static void mend(const Op& op, Warp& warp, const PerLane<uint32_t>& doubts,
                                     Stored<Result>* results) {
    const auto at = Adapter<Plain>::bind(op, warp, std::index_sequence_for<Inputs...>());
    for (const int lane : EachLane(warp.active())) {
      if (doubts[lane] != 0) results[lane] = +at(lane);
    }
  }

  static const Op* run(const Op* op, Warp& warp) {
    const auto at = Adapter<Quick>::bind(*op, warp, std::index_sequence_for<Inputs...>());
    return produce<Stored<Result>>(op, warp, [&](Stored<Result>* results) {
      // The inputs have to last until the doubts are settled, and the result may replace one of them.
      alignas(32) PerLane<Stored<Result>> fresh;
      alignas(32) PerLane<uint32_t> doubts;
      uint32_t any_doubt = 0;
#pragma GCC ivdep
      for (int lane = 0; lane < kWarpSize; ++lane) {
        const auto [value, doubt] = at(lane);
        fresh[lane] = value;
        any_doubt |= doubts[lane] = doubt;
      }
      if (any_doubt != 0) mend(*op, warp, doubts, fresh.data());
      for (size_t part = 0; part < sizeof fresh / sizeof(Words); ++part)
        put_vector(reinterpret_cast<Words*>(results) + part,
                   vector_at(reinterpret_cast<Words*>(&fresh) + part));
    });
  }
};

struct Operation {
  Handler run;
  size_t arity;
};

// Computes every lane with vector instructions. The function must be harmless on any input.
template <class Function>
Operation dense(Function /*function*/) {
  return {vectorized<&Adapter<Function>::template run<true>>(), Adapter<Function>::kArity};
}

// Computes the active lanes one by one.
template <class Function>
Operation sparse(Function /*function*/) {
  return {&Adapter<Function>::template run<false>, Adapter<Function>::kArity};
}

// Computes every lane with `quick`, which returns an Attempt and must be harmless on any input. The few lanes
// of which it is not sure are left to `plain`. With WARPCHECK_PORTABLE, all of them are.
template <class Quick, class Plain>
Operation quickly(Quick /*quick*/, Plain plain) {
  if (!has_wide_vectors()) return sparse(plain);
  constexpr Handler kRun = &TwoWays<Quick, Plain>::run;
  return {has_widest_vectors() ? &with_widest_vectors<kRun, const Op*, const Op*, Warp&>
                               : &with_wide_vectors<kRun, const Op*, const Op*, Warp&>,
          Adapter<Plain>::kArity};
}

// Emits the instruction as one op. `types` are those of its operands, and the last one is used for any that
// follow.
Op& lower(Lowering& l, Operation operation, std::initializer_list<Type> types, Flow flow = {});
inline Op& lower(Lowering& l, Operation operation, Flow flow = {}) {
  return lower(l, operation, {l.type()}, flow);
}

// These call `choose` with a value of the C++ type that stands for a PTX type, and return what it does.
template <class Choose>
auto by_width(Type type, Choose choose) {
  return width_of(type) == Width::wide ? choose(uint64_t{}) : choose(uint32_t{});
}

template <class Choose>
auto by_word(Type type, Choose choose) {
  if (!ptx::is_signed(type)) return by_width(type, choose);
  return type == Type::s64 ? choose(int64_t{}) : choose(int32_t{});
}

template <class Choose>
auto by_integer(Type type, Choose choose) {
  if (ptx::size_of(type) != 2) return by_word(type, choose);
  return type == Type::s16 ? choose(int16_t{}) : choose(uint16_t{});
}

template <class Choose>
auto by_float(Type type, Choose choose) {
  return type == Type::f64 ? choose(double{}) : choose(float{});
}

template <class T>
inline constexpr uint32_t kBitsIn = sizeof(T) * 8;

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

}  // namespace warpcheck::machine::isa
