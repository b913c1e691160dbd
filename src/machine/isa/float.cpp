// Single and double precision. Approximate instructions give the host's result, which is within their bounds.
#include <cfenv>

#include "machine/isa/float_mode.hpp"

namespace warpcheck::machine::isa {
namespace {

const Op* run_rounded(const Op* op, Warp& warp) {
  static constexpr std::array kHostModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kHostModes.at(static_cast<size_t>(op->mode<Rounding>())));
  const Op* next = reinterpret_cast<Handler>(op->immediate)(op, warp);
  std::fesetround(FE_TONEAREST);
  return next;
}

template <class Function, class... Inputs>
auto with_mode(FloatMode mode, Inputs... inputs) {
  auto result = Function()((mode.flushes ? flushed(inputs) : inputs)...);
  result = mode.flushes ? flushed(result) : result;
  return canonical(mode.saturates ? in_unit_range(result) : result);
}

template <class T, size_t>
using Repeated = T;

template <class Function, class T, size_t... Places>
struct Variants {
  struct Plain {
    T operator()(Repeated<T, Places>... inputs) const { return canonical(Function()(inputs...)); }
  };
  struct Modified {
    T operator()(Repeated<T, Places>... inputs, FloatMode mode) const {
      return with_mode<Function>(mode, inputs...);
    }
  };
};

enum class Speed { vector, scalar };

template <size_t Arity, Speed Loop = Speed::vector, class Function>
std::function<void(Lowering&)> arithmetic(Function /*function*/) {
  return [](Lowering& l) {
    const FloatMode mode = FloatMode::of(l);
    const Operation operation = by_float(l.type(), [&]<class T>(T) {
      return [&]<size_t... Places>(std::index_sequence<Places...>) {
        using Both = Variants<Function, T, Places...>;
        if constexpr (Loop == Speed::vector) {
          if (!mode.flushes && !mode.saturates) return dense(typename Both::Plain());
        }
        if constexpr (Loop == Speed::vector && sizeof(T) == 4) return dense(typename Both::Modified());
        return sparse(typename Both::Modified());
      }(std::make_index_sequence<Arity>());
    });
    round_as_asked(lower(l, operation).with_mode(mode));
  };
}

void lower_extremum(Lowering& l) {
  const FloatMode mode = FloatMode::of(l);
  const Operation operation = by_float(l.type(), [&]<class T>(T) {
    if (!mode.flushes && !mode.keeps_nan && !mode.xors_sign) {
      return mode.is_max ? dense([](T a, T b) { return canonical(extremum(a, b, true)); })
                         : dense([](T a, T b) { return canonical(extremum(a, b, false)); });
    }
    return sparse([](T a, T b, FloatMode how) {
      return canonical(how.flushes ? how.pick(flushed(a), flushed(b)) : how.pick(a, b));
    });
  });
  lower(l, operation).with_mode(mode);
}

struct Classes {
  uint8_t accepted;  // A bit each for zero, subnormal, normal, infinite and NaN.
};

void lower_class_test(Lowering& l) {
  static constexpr std::array<uint8_t, 6> kAccepted{0b00111, 0b01000, 0b01111, 0b10000, 0b00101, 0b00010};
  const Operation test = by_float(l.type(), []<class T>(T) {
    return sparse([](T a, Classes classes) {
      const int place = a == 0 ? 0 : std::isnormal(a) ? 2 : std::isinf(a) ? 3 : std::isnan(a) ? 4 : 1;
      return (classes.accepted >> place & 1) != 0;
    });
  });
  lower(l, test, {Type::pred, l.type()})
      .with_mode(
          Classes{kAccepted.at(l.choice({".finite", ".infinite", ".number", ".notanumber", ".normal"}))});
}

void add_approximations(Forms& forms) {
  forms.add("div .approx [.ftz] .f32", arithmetic<2>([](auto a, auto b) {
              return std::abs(b) > 0x1p126F ? a * std::copysign(decltype(b){0}, b) : a / b;
            }));
  const auto reciprocal_root =
      arithmetic<1, Speed::scalar>([](auto a) -> decltype(a) { return 1 / std::sqrt(double{a}); });
  forms.add("rsqrt .approx [.ftz] .f32|.f64", reciprocal_root);
  forms.add("sin .approx [.ftz] .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::sin(a); }));
  forms.add("cos .approx [.ftz] .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::cos(a); }));
  forms.add("lg2 .approx [.ftz] .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::log2(a); }));
  forms.add("ex2 .approx [.ftz] .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::exp2(a); }));
  forms.add("tanh .approx .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::tanh(a); }));
}

}  // namespace

void round_as_asked(Op& op) {
  if (op.mode<Rounding>() != Rounding::nearest_even)
    op.immediate = reinterpret_cast<int64_t>(std::exchange(op.run, run_rounded));
}

void add_float_forms(Forms& forms) {
  const auto add_both = [&](const std::string& head, const char* for_single,
                            const std::function<void(Lowering&)>& lowering) {
    forms.add(head + for_single + " .f32", lowering);
    forms.add(head + " .f64", lowering);
  };
  add_both("add [.rn|.rz|.rm|.rp]", " [.ftz] [.sat]", arithmetic<2>(std::plus()));
  add_both("sub [.rn|.rz|.rm|.rp]", " [.ftz] [.sat]", arithmetic<2>(std::minus()));
  add_both("mul [.rn|.rz|.rm|.rp]", " [.ftz] [.sat]", arithmetic<2>(std::multiplies()));
  const auto fused = arithmetic<3>([](auto a, auto b, auto c) { return std::fma(a, b, c); });
  add_both("fma .rn|.rz|.rm|.rp", " [.ftz] [.sat]", fused);
  add_both("mad .rn|.rz|.rm|.rp", " [.ftz] [.sat]", fused);
  add_both("div .rn|.rz|.rm|.rp", " [.ftz]", arithmetic<2>(std::divides()));
  forms.add("div .full [.ftz] .f32", arithmetic<2>(std::divides()));
  const auto reciprocal = arithmetic<1>([](auto a) { return 1 / a; });
  add_both("rcp .rn|.rz|.rm|.rp", " [.ftz]", reciprocal);
  forms.add("rcp .approx [.ftz] .f32", reciprocal);
  forms.add("rcp .approx .ftz .f64", reciprocal);
  const auto root = arithmetic<1>([](auto a) { return std::sqrt(a); });
  add_both("sqrt .rn|.rz|.rm|.rp", " [.ftz]", root);
  forms.add("sqrt .approx [.ftz] .f32", root);
  add_both("abs", " [.ftz]", arithmetic<1>([](auto a) { return std::abs(a); }));
  add_both("neg", " [.ftz]", arithmetic<1>(std::negate()));
  for (const std::string opcode : {"min", "max"}) {
    add_both(opcode, " [.ftz] [.NaN]", lower_extremum);
    forms.add(opcode + " [.ftz] [.NaN] .xorsign .abs .f32", lower_extremum);
  }
  forms.add("copysign .f32|.f64", [](Lowering& l) {
    lower(l, by_float(l.type(), []<class T>(T) {
            return dense([](T sign, T magnitude) { return std::copysign(magnitude, sign); });
          }));
  });
  forms.add("testp .finite|.infinite|.number|.notanumber|.normal|.subnormal .f32|.f64", lower_class_test);
  add_approximations(forms);
}

}  // namespace warpcheck::machine::isa
