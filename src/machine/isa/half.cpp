// Half precision and bfloat16, alone and in pairs. Each is computed in double precision and rounded once.
#include "machine/isa/float_mode.hpp"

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

template <class Function>
std::function<void(Lowering&)> arithmetic(Function /*function*/) {
  return [](Lowering& l) {
    Operation operation{};
    if constexpr (std::is_invocable_v<Function, FloatMode, double>) {
      operation = sparse([](uint32_t a, FloatMode mode) { return on_elements<Function>(mode, a); });
    } else if constexpr (std::is_invocable_v<Function, FloatMode, double, double>) {
      operation =
          sparse([](uint32_t a, uint32_t b, FloatMode mode) { return on_elements<Function>(mode, a, b); });
    } else {
      operation = sparse([](uint32_t a, uint32_t b, uint32_t c, FloatMode mode) {
        return on_elements<Function>(mode, a, b, c);
      });
    }
    lower(l, operation).with_mode(FloatMode::of(l));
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
           arithmetic([](FloatMode, double a, double b) { return sum_to_odd(a, b); }));
  add_both("sub [.rn]", " [.ftz] [.sat]",
           arithmetic([](FloatMode, double a, double b) { return sum_to_odd(a, -b); }));
  add_both("mul [.rn]", " [.ftz] [.sat]", arithmetic([](FloatMode, double a, double b) { return a * b; }));
  const auto fused = arithmetic([](FloatMode, double a, double b, double c) { return sum_to_odd(a * b, c); });
  add_both("fma .rn", " [.ftz] [.sat]", fused);
  add_both("fma .rn .relu", " [.ftz]", fused);
  add_both("neg", " [.ftz]", arithmetic([](FloatMode, double a) { return -a; }));
  add_both("abs", " [.ftz]", arithmetic([](FloatMode, double a) { return std::abs(a); }));
  const auto pick = arithmetic([](FloatMode mode, double a, double b) { return mode.pick(a, b); });
  for (const std::string opcode : {"min", "max"}) {
    add_both(opcode + " [.NaN]", " [.ftz]", pick);
    add_both(opcode + " [.NaN] .xorsign .abs", " [.ftz]", pick);
  }
  add_both("tanh .approx", "", arithmetic([](FloatMode, double a) { return std::tanh(a); }));
  const auto power = arithmetic([](FloatMode, double a) { return std::exp2(a); });
  forms.add("ex2 .approx .f16|.f16x2", power);
  forms.add("ex2 .approx .ftz .bf16|.bf16x2", power);
}

}  // namespace warpcheck::machine::isa
