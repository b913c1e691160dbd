// Half precision and bfloat16, alone and in pairs. Each is computed in double precision and rounded once. The
// quick way computes in single precision, which gives the same result for all but extreme values of bfloat16.
#include "machine/isa/quick_floats.hpp"

namespace warpcheck::machine::isa {
namespace {

template <class Function, class... Bits>
uint32_t on_element(FloatFormat format, FloatMode mode, Bits... bits) {
  const auto value_of = [&](uint32_t some) {
    return decode(format, mode.flushes ? format.flushed(some) : some);
  };
  double result = Function()(mode, value_of(bits)...);
  if (mode.saturates) result = in_unit_range(result);
  if (mode.has_relu && result <= 0) result = 0;
  const uint32_t encoded = encode(format, result);
  // Doubling a subnormal result shows how it rounds with a full significand, which is what the device tests.
  const bool is_flushed =
      mode.flushes && (encode(format, 2 * result) & format.nan()) >> format.fraction_bits < 2;
  return is_flushed ? encoded & format.sign() : encoded;
}

template <class Function, class... Bits>
uint32_t on_elements(FloatMode mode, Bits... bits) {
  const FloatFormat format = format_of(mode.type);
  const uint32_t low = on_element<Function>(format, mode, bits...);
  return is_float_pair(mode.type) ? low | on_element<Function>(format, mode, (bits >> 16)...) << 16 : low;
}

// Products of such numbers are exact in single precision.
template <Type Half>
bool is_moderate(uint32_t bits) {
  const float size = std::abs(widened_half<Half>(bits));
  return Half == Type::f16 || ((size < 0x1p60F) & ((size > 0x1p-60F) | (size == 0)));
}

template <class Function, Type Half, bool IsPair, class... Bits>
Attempt<uint32_t> in_single_precision(Bits... bits) {
  const uint32_t low = rounded_half<Half>(Function()(FloatMode(), widened_half<Half>(bits)...));
  const bool is_sure = (is_moderate<Half>(bits) & ...);
  if constexpr (!IsPair) {
    return {low, is_sure};
  } else {
    const auto high = in_single_precision<Function, Half, false>((bits >> 16)...);
    return {low | high.value << 16, static_cast<bool>(is_sure & (high.doubt == 0))};
  }
}

template <class>
using Single = float;

template <class Function, class... Bits>
struct Ways {
  struct Plain {
    uint32_t operator()(Bits... bits, FloatMode mode) const { return on_elements<Function>(mode, bits...); }
  };
  template <Type Half, bool IsPair>
  struct Quick {
    Attempt<uint32_t> operator()(Bits... bits, FloatMode /*mode*/) const {
      return in_single_precision<Function, Half, IsPair>(bits...);
    }
  };

  // A function has a quick way if it computes in whatever precision it is given.
  static Operation for_mode(FloatMode mode) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, FloatMode, Single<Bits>...>, float>) {
      if (!mode.flushes && !mode.saturates && !mode.has_relu) {
        if (mode.type == Type::f16) return quickly(Quick<Type::f16, false>(), Plain());
        if (mode.type == Type::f16x2) return quickly(Quick<Type::f16, true>(), Plain());
        if (mode.type == Type::bf16) return quickly(Quick<Type::bf16, false>(), Plain());
        return quickly(Quick<Type::bf16, true>(), Plain());
      }
    }
    return sparse(Plain());
  }
};

template <class Function>
std::function<void(Lowering&)> arithmetic(Function /*function*/) {
  return [](Lowering& l) {
    const FloatMode mode = FloatMode::of(l);
    if constexpr (std::is_invocable_v<Function, FloatMode, double>) {
      lower(l, Ways<Function, uint32_t>::for_mode(mode)).with_mode(mode);
    } else if constexpr (std::is_invocable_v<Function, FloatMode, double, double>) {
      lower(l, Ways<Function, uint32_t, uint32_t>::for_mode(mode)).with_mode(mode);
    } else {
      lower(l, Ways<Function, uint32_t, uint32_t, uint32_t>::for_mode(mode)).with_mode(mode);
    }
  };
}

}  // namespace

void add_half_forms(Forms& forms) {
  const auto add_both = [&](const std::string& head, const char* for_half,
                            const std::function<void(Lowering&)>& lowering) {
    forms.add(head + for_half + " .f16|.f16x2", lowering);
    forms.add(head + " .bf16|.bf16x2", lowering);
  };
  add_both("add [.rn]", " [.ftz] [.sat]",
           arithmetic([](FloatMode, auto a, auto b) { return sum_to_odd(a, b); }));
  add_both("sub [.rn]", " [.ftz] [.sat]",
           arithmetic([](FloatMode, auto a, auto b) { return sum_to_odd(a, -b); }));
  add_both("mul [.rn]", " [.ftz] [.sat]", arithmetic([](FloatMode, auto a, auto b) { return a * b; }));
  const auto fused = arithmetic([](FloatMode, auto a, auto b, auto c) { return sum_to_odd(a * b, c); });
  add_both("fma .rn", " [.ftz] [.sat]", fused);
  add_both("fma .rn .relu", " [.ftz]", fused);
  add_both("neg", " [.ftz]", arithmetic([](FloatMode, auto a) { return -a; }));
  add_both("abs", " [.ftz]", arithmetic([](FloatMode, auto a) { return std::abs(a); }));
  const auto pick = arithmetic([](FloatMode mode, double a, double b) { return mode.pick(a, b); });
  add_both("min", " [.ftz]", arithmetic([](FloatMode, auto a, auto b) { return extremum(a, b, false); }));
  add_both("max", " [.ftz]", arithmetic([](FloatMode, auto a, auto b) { return extremum(a, b, true); }));
  for (const std::string opcode : {"min", "max"}) {
    add_both(opcode + " .NaN", " [.ftz]", pick);
    add_both(opcode + " [.NaN] .xorsign .abs", " [.ftz]", pick);
  }
  add_both("tanh .approx", "", arithmetic([](FloatMode, double a) { return std::tanh(a); }));
  const auto power = arithmetic([](FloatMode, double a) { return std::exp2(a); });
  forms.add("ex2 .approx .f16|.f16x2", power);
  forms.add("ex2 .approx .ftz .bf16|.bf16x2", power);
}

}  // namespace warpcheck::machine::isa
