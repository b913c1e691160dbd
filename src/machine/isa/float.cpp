// Single and double precision. Approximate instructions give a result within their bounds, not the same bits.
#include <cfenv>
#include <cfloat>
#include <numbers>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "machine/isa/quick_floats.hpp"

namespace warpcheck::machine::isa {
namespace {

const Op* run_rounded(const Op* op, Warp& warp) {
  const HostRounding scope(op->mode<Rounding>());
  return warp.run_alone(reinterpret_cast<Handler>(op->immediate), op);
}

void set_host_rounding(Rounding rounding) {
#ifdef __x86_64__
  // fesetround also sets the x87 unit, which is slow. Only the baseline's calls to the C library may ask
  // that.
  static constexpr std::array<unsigned, 4> kVectorModes{_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO,
                                                        _MM_ROUND_DOWN, _MM_ROUND_UP};
  if (has_wide_vectors()) return _mm_setcsr(_MM_MASK_MASK | kVectorModes.at(static_cast<size_t>(rounding)));
#endif
  static constexpr std::array kHostModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kHostModes.at(static_cast<size_t>(rounding)));
}

struct Fused {
  template <class T>
  T operator()(T a, T b, T c) const {
    return std::fma(a, b, c);
  }
};

// Whether a result reached the least normal number only by being rounded as a subnormal one. The device
// flushes those too.
template <class Function, class T, class... Addend>
bool was_subnormal(T result, T a, T b, Addend... c) {
  const bool is_least = std::abs(result) == FLT_MIN;
  const bool was_less = std::abs(Function()(2 * a, b, 2 * c...)) < 2 * FLT_MIN;
  return is_least & was_less;  // A branch would not vectorise.
}

template <class Function, class... Inputs>
auto with_mode(FloatMode mode, Inputs... inputs) {
  auto result = Function()((mode.flushes ? flushed(inputs) : inputs)...);
  if constexpr (std::is_same_v<Function, Fused> || std::is_same_v<Function, std::multiplies<>> ||
                std::is_same_v<Function, std::divides<>>) {
    const bool is_lost = mode.flushes & was_subnormal<Function>(result, flushed(inputs)...);
    result = is_lost ? result * 0 : result;
  }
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
  // With .ftz alone, only the smallest results need care.
  struct Flushing {
    Attempt<T> operator()(Repeated<T, Places>... inputs, FloatMode /*mode*/) const {
      const T result = Function()(flushed(inputs)...);
      return {canonical(result), !((result != 0) & (std::abs(result) <= FLT_MIN))};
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
        if constexpr (Loop == Speed::vector && sizeof(T) == 4) {
          if (!mode.saturates) return quickly(typename Both::Flushing(), typename Both::Modified());
          return dense(typename Both::Modified());
        }
        return sparse(typename Both::Modified());
      }(std::make_index_sequence<Arity>());
    });
    round_as_asked(lower(l, operation).with_mode(mode));
  };
}

// For a function of single precision that the C library computes.
template <Attempt<float> (*Quick)(float), class Function>
std::function<void(Lowering&)> approximation(Function /*function*/) {
  return [](Lowering& l) {
    lower(l, quickly([](float a, FloatMode) { return Quick(a); },
                     typename Variants<Function, float, 0>::Modified()))
        .with_mode(FloatMode::of(l));
  };
}

// These two are for sm_100 and later, and are made of the operation on single precision.
template <class Function, size_t... Places>
Value emit_single(Lowering& l, Value to, const std::vector<Value>& inputs) {
  const Operation operation = dense(typename Variants<Function, float, Places...>::Modified());
  round_as_asked(
      l.emit(operation.run, {to}, inputs)
          .with_mode(FloatMode{
              .rounding = FloatMode::rounding_of(l), .flushes = l.has(".ftz"), .saturates = l.has(".sat")}));
  return to;
}

template <class Function, size_t... Places>
void lower_pair(Lowering& l) {
  l.expect_operands(sizeof...(Places) + 1);
  const auto half = [&](uint32_t first_bit) {
    return emit_single<Function, Places...>(
        l, l.temporary(Type::f32),
        {emit_extract(l, l.temporary(Type::f32), l.input(Places + 1, Type::b64), first_bit)...});
  };
  emit_pack(l, l.output(0, Type::b64), half(0), half(32));
}

// All but the last input have half precision.
template <class Function, size_t... Places>
void lower_mixed(Lowering& l) {
  constexpr size_t kCount = sizeof...(Places);
  l.expect_operands(kCount + 1);
  emit_single<Function, Places...>(
      l, l.output(0, Type::f32),
      {emit_as_f32(l, l.input(Places + 1, l.type(Places + 1 < kCount ? 1 : 0)), false)...});
}

void lower_extremum_of_three(Lowering& l) {
  FloatMode mode = FloatMode::of(l);
  mode.xors_sign = l.has(".abs");
  lower(l, sparse([](float a, float b, float c, FloatMode how) {
          const bool takes_sizes = std::exchange(how.xors_sign, false);
          for (float* input : {&a, &b, &c}) {
            if (how.flushes) *input = flushed(*input);
            if (takes_sizes) *input = std::abs(*input);
          }
          return canonical(how.pick(how.pick(a, b), c));
        }))
      .with_mode(mode);
}

void lower_extremum(Lowering& l) {
  if (l.operand_count() == 4 && l.type() == Type::f32) return lower_extremum_of_three(l);
  const FloatMode mode = FloatMode::of(l);
  const Operation operation = by_float(l.type(), [&]<class T>(T) {
    if (!mode.flushes && !mode.keeps_nan && !mode.xors_sign) {
      return mode.is_max ? dense([](T a, T b) { return quieted(extremum(a, b, true)); })
                         : dense([](T a, T b) { return quieted(extremum(a, b, false)); });
    }
    if constexpr (sizeof(T) == 4) {
      if (!mode.keeps_nan && !mode.xors_sign) {
        return mode.is_max ? dense([](T a, T b) { return quieted(extremum(flushed(a), flushed(b), true)); })
                           : dense([](T a, T b) { return quieted(extremum(flushed(a), flushed(b), false)); });
      }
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

// The device reduces an angle to 25 bits of a turn, by one single-precision multiply that rounds toward zero.
double reduced(double angle) {
  const double product = angle * static_cast<float>(std::numbers::inv_pi / 2);
  const double turns = decode(kF32, encode(kF32, product, Rounding::toward_zero));
  return std::trunc(std::fmod(turns, 1) * 0x1p25) * 0x1p-24 * std::numbers::pi;
}

// These approximations read and write only the upper half of a double.
template <class Function>
std::function<void(Lowering&)> on_upper_word(Function /*function*/) {
  return [](Lowering& l) {
    lower(l, sparse([](uint64_t a) {
            constexpr uint64_t kUpper = UINT64_MAX << 32;
            const double result = flushed(Function()(flushed(std::bit_cast<double>(a & kUpper))));
            return (std::isnan(result) ? INT64_MAX : std::bit_cast<uint64_t>(result)) & kUpper;
          }));
  };
}

void add_approximations(Forms& forms) {
  forms.add("rcp .approx .ftz .f64", on_upper_word([](double a) { return 1 / a; }));
  forms.add("rsqrt .approx .ftz .f64", on_upper_word([](double a) { return 1 / std::sqrt(a); }));
  forms.add("div .approx [.ftz] .f32", arithmetic<2>([](auto a, auto b) {
              return std::abs(b) > 0x1p126F ? a * std::copysign(decltype(b){0}, b) : a / b;
            }));
  const auto reciprocal_root = arithmetic<1>([](auto a) -> decltype(a) { return 1 / std::sqrt(double{a}); });
  forms.add("rsqrt .approx [.ftz] .f32", reciprocal_root);
  forms.add("rsqrt .approx .f64", reciprocal_root);
  forms.add("sin .approx [.ftz] .f32",
            approximation<quick_sine<0>>([](float a) -> float { return std::sin(reduced(a)); }));
  forms.add("cos .approx [.ftz] .f32",
            approximation<quick_sine<1>>([](float a) -> float { return std::cos(reduced(a)); }));
  forms.add("lg2 .approx [.ftz] .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::log2(a); }));
  forms.add("ex2 .approx [.ftz] .f32", approximation<quick_exp2>([](float a) { return std::exp2(a); }));
  forms.add("tanh .approx .f32", arithmetic<1, Speed::scalar>([](auto a) { return std::tanh(a); }));
}

}  // namespace

HostRounding::HostRounding(Rounding rounding) : is_changed_(rounding != Rounding::nearest_even) {
  if (is_changed_) set_host_rounding(rounding);
}

HostRounding::~HostRounding() {
  if (is_changed_) set_host_rounding(Rounding::nearest_even);
}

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
  const auto fused = arithmetic<3>(Fused());
  add_both("fma .rn|.rz|.rm|.rp", " [.ftz] [.sat]", fused);
  add_both("mad .rn|.rz|.rm|.rp", " [.ftz] [.sat]", fused);
  forms.add("mad [.ftz] [.sat] .f32", fused);  // Up to PTX 3.0, it may leave out its rounding mode.
  add_both("div .rn|.rz|.rm|.rp", " [.ftz]", arithmetic<2>(std::divides()));
  forms.add("div .full [.ftz] .f32", arithmetic<2>(std::divides()));
  const auto reciprocal = arithmetic<1>([](auto a) { return 1 / a; });
  add_both("rcp .rn|.rz|.rm|.rp", " [.ftz]", reciprocal);
  forms.add("rcp .approx [.ftz] .f32", reciprocal);
  const auto root = arithmetic<1>([](auto a) { return std::sqrt(a); });
  add_both("sqrt .rn|.rz|.rm|.rp", " [.ftz]", root);
  forms.add("sqrt .approx [.ftz] .f32", root);
  add_both("abs", " [.ftz]", arithmetic<1>([](auto a) { return std::isnan(a) ? quieted(a) : std::abs(a); }));
  add_both("neg", " [.ftz]", arithmetic<1>([](auto a) { return std::isnan(a) ? quieted(a) : -a; }));
  for (const std::string opcode : {"min", "max"}) {
    add_both(opcode, " [.ftz] [.NaN]", lower_extremum);
    forms.add(opcode + " [.ftz] [.NaN] .xorsign .abs .f32", lower_extremum);
    forms.add(opcode + " [.ftz] [.NaN] .abs .f32", lower_extremum_of_three);
  }
  forms.add("copysign .f32|.f64", [](Lowering& l) {
    lower(l, by_float(l.type(), []<class T>(T) {
            return dense([](T sign, T magnitude) { return std::copysign(magnitude, sign); });
          }));
  });
  forms.add("testp .finite|.infinite|.number|.notanumber|.normal|.subnormal .f32|.f64", lower_class_test);
  forms.add("add [.rn|.rz|.rm|.rp] [.ftz] .f32x2", lower_pair<std::plus<>, 0, 1>);
  forms.add("sub [.rn|.rz|.rm|.rp] [.ftz] .f32x2", lower_pair<std::minus<>, 0, 1>);
  forms.add("mul [.rn|.rz|.rm|.rp] [.ftz] .f32x2", lower_pair<std::multiplies<>, 0, 1>);
  forms.add("fma .rn|.rz|.rm|.rp [.ftz] .f32x2", lower_pair<Fused, 0, 1, 2>);
  forms.add("add [.rn|.rz|.rm|.rp] [.sat] .f32 .f16|.bf16", lower_mixed<std::plus<>, 0, 1>);
  forms.add("sub [.rn|.rz|.rm|.rp] [.sat] .f32 .f16|.bf16", lower_mixed<std::minus<>, 0, 1>);
  forms.add("fma .rn|.rz|.rm|.rp [.sat] .f32 .f16|.bf16", lower_mixed<Fused, 0, 1, 2>);
  add_approximations(forms);
}

}  // namespace warpcheck::machine::isa
