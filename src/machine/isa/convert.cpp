#include "machine/isa/quick_floats.hpp"

namespace warpcheck::machine::isa {
namespace {

struct Conversion {
  Rounding rounding = Rounding::nearest_even;
  Type to = Type::b32;
  Type from = Type::b32;
  bool is_to_whole = false;
  bool flushes = false;
  bool saturates = false;
  bool has_relu = false;
  bool stays_finite = false;
};

// This relies on ptx::Type listing the sizes in the same order for signed and unsigned types.
uint32_t bits_in_integer(Type type) {
  return 8U << (static_cast<int>(type) - static_cast<int>(ptx::is_signed(type) ? Type::s8 : Type::u8));
}

Int128 integer_of(uint64_t bits, Type type) {
  const uint32_t above = 64 - bits_in_integer(type);
  return ptx::is_signed(type) ? Int128{static_cast<int64_t>(bits << above) >> above}
                              : Int128{bits << above >> above};
}

uint64_t clamped(Int128 value, uint32_t bits, bool is_signed) {
  const Int128 end = Int128{1} << (bits - (is_signed ? 1 : 0));
  return static_cast<uint64_t>(std::clamp<Int128>(value, is_signed ? -end : 0, end - 1));
}

uint64_t between_integers(uint64_t bits, Conversion mode) {
  const Int128 value = integer_of(bits, mode.from);
  if (mode.saturates) return clamped(value, bits_in_integer(mode.to), ptx::is_signed(mode.to));
  return static_cast<uint64_t>(integer_of(static_cast<uint64_t>(value), mode.to));
}

template <class T>
T whole(T value, Rounding rounding) {
  if (rounding == Rounding::nearest_even) return std::rint(value);
  if (rounding == Rounding::toward_zero) return std::trunc(value);
  return rounding == Rounding::down ? std::floor(value) : std::ceil(value);
}

double float_of(uint64_t bits, Conversion mode) {
  // On the way to half precision, the hardware ignores .ftz.
  const bool flushes = mode.flushes && mode.from == Type::f32 && mode.to != Type::f16;
  const double value = mode.from == Type::f64
                           ? std::bit_cast<double>(bits)
                           : decode(format_of(mode.from), flushes ? kF32.flushed(bits) : bits);
  return mode.is_to_whole ? whole(value, mode.rounding) : value;
}

uint64_t float_bits(double value, Conversion mode) {
  if (mode.saturates) value = in_unit_range(value);
  if (mode.has_relu && value <= 0) value = 0;
  if (mode.to == Type::f64) return std::bit_cast<uint64_t>(value);
  if (mode.to == Type::tf32)
    return encode(kTf32, value, mode.rounding, mode.stays_finite)
           << (kF32.fraction_bits - kTf32.fraction_bits);
  const uint32_t bits = encode(format_of(mode.to), value, mode.rounding, mode.stays_finite);
  return mode.flushes && mode.to == Type::f32 ? kF32.flushed(bits) : bits;
}

// To and from double precision, a NaN keeps its sign and the top of its payload.
uint64_t converted_nan(uint64_t bits, Conversion mode) {
  constexpr int kFractionBits = 52;
  if (mode.from != Type::f64) {
    const FloatFormat from = format_of(mode.from);
    if (mode.flushes) bits = from.nan();
    const uint64_t sign = (bits & from.sign()) != 0 ? 1 : 0;
    bits = sign << 63 | uint64_t{0x7FF} << kFractionBits |
           (bits & from.nan()) << (64 - from.fraction_bits) >> 12;
  }
  bits = std::bit_cast<uint64_t>(quieted(std::bit_cast<double>(bits)));
  if (mode.to == Type::f64) return bits;
  const FloatFormat to = format_of(mode.to);
  return (bits >> 63) * to.sign() | to.infinity() | bits << 12 >> (64 - to.fraction_bits);
}

uint64_t between_floats(uint64_t bits, Conversion mode) {
  const double value = float_of(bits, mode);
  const bool keeps_nan = !mode.saturates && (mode.from == Type::f64 || mode.to == Type::f64);
  return keeps_nan && std::isnan(value) ? converted_nan(bits, mode) : float_bits(value, mode);
}

// The hardware does this with integers, and so can make an infinity of a NaN.
uint32_t to_tf32_away_from_zero(uint32_t bits, Conversion mode) {
  constexpr uint32_t kUnit = 1 << (kF32.fraction_bits - kTf32.fraction_bits);
  const auto is_finite = [&] { return (bits & kF32.nan()) < kF32.infinity(); };
  bits = (bits + (is_finite() ? kUnit / 2 : 0)) & -kUnit;
  return mode.stays_finite && !is_finite() ? bits - kUnit : bits;
}

uint64_t float_to_integer(uint64_t bits, Conversion mode) {
  const double value = float_of(bits, mode);
  const uint32_t size = bits_in_integer(mode.to);
  if (std::isnan(value))
    return mode.from == Type::f64 || size == 64
               ? static_cast<uint64_t>(integer_of(uint64_t{1} << (size - 1), mode.to))
               : 0;
  return clamped(static_cast<Int128>(std::clamp(value, -0x1p64, 0x1p64)), size, ptx::is_signed(mode.to));
}

uint64_t integer_to_float(uint64_t bits, Conversion mode) {
  const Int128 value = integer_of(bits, mode.from);
  const double rounded = value < 0 ? static_cast<double>(static_cast<int64_t>(value))
                                   : static_cast<double>(static_cast<uint64_t>(value));
  const auto error = static_cast<double>(static_cast<int64_t>(value - static_cast<Int128>(rounded)));
  if (mode.to != Type::f64) return float_bits(to_odd(rounded, error), mode);
  const bool goes_up = mode.rounding == Rounding::up || (mode.rounding == Rounding::toward_zero && value < 0);
  const bool is_wrong_side = mode.rounding != Rounding::nearest_even && error != 0 && goes_up == (error > 0);
  return float_bits(is_wrong_side ? std::nextafter(rounded, error * INFINITY) : rounded, mode);
}

template <uint64_t (*Convert)(uint64_t, Conversion)>
Operation general(Conversion mode) {
  return by_width(mode.to, [&]<class To>(To) {
    return by_width(mode.from, []<class From>(From) {
      return sparse([](From bits, Conversion how) { return static_cast<To>(Convert(bits, how)); });
    });
  });
}

template <class To, class From>
Operation cast() {
  return dense([](From value) { return static_cast<To>(value); });
}

// Keeps the source's own bits, extended by its sign.
template <class To>
Operation extension(Type from) {
  if (ptx::size_of(from) == 1) return from == Type::s8 ? cast<To, int8_t>() : cast<To, uint8_t>();
  return by_integer(from, []<class From>(From) { return cast<To, From>(); });
}

std::optional<Operation> vector_form(Conversion mode) {
  const auto is = [&](Type to, Type from) { return mode.to == to && mode.from == from; };
  if (mode.rounding == Rounding::nearest_away)
    return dense([](uint32_t bits, Conversion how) { return to_tf32_away_from_zero(bits, how); });
  if (mode.saturates || mode.has_relu || mode.stays_finite) return std::nullopt;
  if (!is_float(mode.to) && !is_float(mode.from)) {
    if (ptx::size_of(mode.to) == 8) return extension<uint64_t>(mode.from);
    if (ptx::size_of(mode.to) == 4) return extension<uint32_t>(mode.from);
    if (ptx::size_of(mode.from) == 4 || ptx::size_of(mode.from) == ptx::size_of(mode.to))
      return extension<uint32_t>(mode.to);
  }
  if (is(Type::s32, Type::f32) && mode.rounding == Rounding::toward_zero) {
    return dense([](float a) {
      return a >= 0x1p31F ? INT32_MAX : static_cast<int32_t>(a >= -0x1p31F ? a : a == a ? -0x1p31F : 0);
    });
  }
  if (mode.flushes || mode.is_to_whole) return std::nullopt;
  if (is(Type::f32, Type::f32)) return cast<uint32_t, uint32_t>();
  if (is(Type::f64, Type::f64)) return cast<uint64_t, uint64_t>();
  if (is(Type::f32, Type::bf16)) return dense([](uint32_t bits) { return bits << 16; });
  if (mode.rounding != Rounding::nearest_even) return std::nullopt;
  if (is(Type::f32, Type::s32)) return cast<float, int32_t>();
  if (is(Type::f32, Type::u32)) return cast<float, uint32_t>();
  if (is(Type::f64, Type::s32)) return cast<double, int32_t>();
  if (is(Type::f64, Type::f32)) return cast<double, float>();
  if (is(Type::f32, Type::f64)) return cast<float, double>();
  if (is(Type::f32, Type::s64)) return cast<float, int64_t>();
  if (is(Type::f32, Type::u64)) return cast<float, uint64_t>();
  if (is(Type::f64, Type::u32)) return cast<double, uint32_t>();
  if (is(Type::f64, Type::s64)) return cast<double, int64_t>();
  if (is(Type::f64, Type::u64)) return cast<double, uint64_t>();
  if (mode.to == Type::f32 && !is_float(mode.from)) return extension<float>(mode.from);
  return std::nullopt;
}

// Leaves to `Convert` what the quick function is not sure of.
template <uint64_t (*Convert)(uint64_t, Conversion), class To, class From, class Quick>
Operation quick_or(Quick quick) {
  return quickly(quick, [](From bits, Conversion how) { return static_cast<To>(Convert(bits, how)); });
}

float single_of(uint32_t bits, Conversion mode) {
  const auto value = std::bit_cast<float>(bits);
  return mode.flushes ? flushed(value) : value;
}

template <Rounding Direction>
std::optional<Operation> quick_to_whole(Conversion mode) {
  if (mode.from == Type::f32 && mode.to == Type::f32 && !mode.saturates) {
    return quick_or<between_floats, uint32_t, uint32_t>([](uint32_t bits, Conversion how) {
      return Attempt{std::bit_cast<uint32_t>(canonical(whole(single_of(bits, how), Direction))), true};
    });
  }
  if (mode.from == Type::f64 && mode.to == Type::f64 && !mode.saturates) {
    return quick_or<between_floats, uint64_t, uint64_t>([](uint64_t bits, Conversion) {
      const auto value = std::bit_cast<double>(bits);
      return Attempt{std::bit_cast<uint64_t>(whole(value, Direction)), value == value};
    });
  }
  if (mode.from == Type::f32 && !is_float(mode.to) && ptx::size_of(mode.to) <= 4) {
    return quick_or<float_to_integer, uint32_t, uint32_t>([](uint32_t bits, Conversion how) {
      const float value = whole(single_of(bits, how), Direction);
      const auto end =
          static_cast<float>(uint64_t{1} << (bits_in_integer(how.to) - (ptx::is_signed(how.to) ? 1 : 0)));
      const float least = ptx::is_signed(how.to) ? -end : 0;
      const float most = std::min(end - 1, 0x1p30F);
      const float raised = value > least ? value : least;
      return Attempt{static_cast<uint32_t>(static_cast<int32_t>(raised < most ? raised : most)),
                     value <= 0x1p30F};
    });
  }
  if (mode.from == Type::f64 && mode.to == Type::s32) {
    return quick_or<float_to_integer, uint32_t, uint64_t>([](uint64_t bits, Conversion) {
      const double value = whole(std::bit_cast<double>(bits), Direction);
      const bool fits = std::abs(value) < 0x1p31;
      return Attempt{static_cast<uint32_t>(static_cast<int32_t>(fits ? value : 0)), fits};
    });
  }
  return std::nullopt;
}

std::optional<Operation> quick_form(Conversion mode) {
  using enum Rounding;
  if (mode.is_to_whole) {
    constexpr std::array kByDirection{quick_to_whole<nearest_even>, quick_to_whole<toward_zero>,
                                      quick_to_whole<down>, quick_to_whole<up>};
    return kByDirection.at(static_cast<size_t>(mode.rounding))(mode);
  }
  const auto is = [&](Type to, Type from) { return mode.to == to && mode.from == from; };
  const auto always = []<class Quick>(Quick) {
    return quick_or<between_floats, uint32_t, uint32_t>(
        [](uint32_t bits, Conversion how) { return Attempt{Quick()(bits, how), true}; });
  };
  if (is(Type::f32, Type::f32)) {
    return always([](uint32_t bits, Conversion how) {
      const float value = single_of(bits, how);
      return std::bit_cast<uint32_t>(canonical(how.saturates ? in_unit_range(value) : value));
    });
  }
  if (mode.saturates || mode.has_relu || mode.stays_finite || mode.rounding != nearest_even)
    return std::nullopt;
  if (is(Type::f32, Type::f16))
    return always([](uint32_t bits, Conversion) {
      return std::bit_cast<uint32_t>(canonical(widened_half<Type::f16>(bits)));
    });
  if (is(Type::f16, Type::f32))
    return always(
        [](uint32_t bits, Conversion) { return rounded_half<Type::f16>(std::bit_cast<float>(bits)); });
  if (is(Type::bf16, Type::f32))
    return always(
        [](uint32_t bits, Conversion how) { return rounded_half<Type::bf16>(single_of(bits, how)); });
  return std::nullopt;
}

Value emit_conversion(Lowering& l, Value to, Value from, Conversion mode) {
  Operation operation =
      is_float(mode.to)
          ? (is_float(mode.from) ? general<between_floats>(mode) : general<integer_to_float>(mode))
          : (is_float(mode.from) ? general<float_to_integer>(mode) : general<between_integers>(mode));
  const bool only_moves = !is_float(mode.to) && !is_float(mode.from) && !mode.saturates;
  l.emit(vector_form(mode).value_or(quick_form(mode).value_or(operation)).run, {to}, {from},
         {only_moves ? Flow::move : Flow::compute})
      .with_mode(mode);
  return to;
}

Conversion conversion_of(const Lowering& l, Type to, Type from) {
  return {.rounding = FloatMode::rounding_of(l),
          .to = to,
          .from = from,
          .is_to_whole = l.choice({".rni", ".rzi", ".rmi", ".rpi"}) < 4,
          .flushes = l.has(".ftz"),
          .saturates = l.has(".sat"),
          .has_relu = l.has(".relu"),
          .stays_finite = l.has(".satfinite")};
}

void lower_conversion(Lowering& l) {
  l.expect_operands(2);
  const Value from = l.input(1, l.type(1), Fit::loose);
  emit_conversion(l, l.output(0, l.type(0), Fit::loose), from, conversion_of(l, l.type(0), l.type(1)));
}

void lower_to_pair(Lowering& l) {
  l.expect_operands(3);
  const Type element = l.type(0) == Type::f16x2 ? Type::f16 : Type::bf16;
  const auto convert = [&](size_t operand) {
    return emit_conversion(l, l.temporary(element), l.input(operand, Type::f32),
                           conversion_of(l, element, Type::f32));
  };
  emit_pack(l, l.output(0, l.type(0)), convert(2), convert(1));
}

struct Bytes {
  bool is_e4m3;
  bool has_relu;

  FloatFormat format() const { return is_e4m3 ? kE4m3 : kE5m2; }
  double floor(double value) const { return has_relu && value <= 0 ? 0 : value; }
  uint32_t pack(double high, double low) const {
    return encode(format(), floor(high), Rounding::nearest_even, true) << 8 |
           encode(format(), floor(low), Rounding::nearest_even, true);
  }
};

void add_eight_bit_floats(Forms& forms) {
  const auto add = [&](const char* pattern, Operation operation, Type to, Type from) {
    forms.add(pattern, [=](Lowering& l) {
      lower(l, operation, {to, from}).with_mode(Bytes{l.has(".e4m3x2"), l.has(".relu")});
    });
  };
  add("cvt .rn .satfinite [.relu] .e4m3x2|.e5m2x2 .f32",
      sparse([](float a, float b, Bytes mode) { return mode.pack(a, b); }), Type::b16, Type::f32);
  add("cvt .rn .satfinite [.relu] .e4m3x2|.e5m2x2 .f16x2",
      sparse([](uint32_t a, Bytes mode) { return mode.pack(decode(kF16, a >> 16), decode(kF16, a)); }),
      Type::b16, Type::f16x2);
  add("cvt .rn [.relu] .f16x2 .e4m3x2|.e5m2x2", sparse([](uint32_t a, Bytes mode) {
        return encode(kF16, mode.floor(decode(mode.format(), a >> 8))) << 16 |
               encode(kF16, mode.floor(decode(mode.format(), a)));
      }),
      Type::f16x2, Type::b16);
}

// A float of 4 or 6 bits, which has no infinity and no NaN. A pair of the first takes one byte, and of the
// second two.
struct TinyFloat {
  uint8_t exponent_bits;
  uint8_t fraction_bits;
  bool has_relu;

  static TinyFloat of(const Lowering& l) {
    if (l.has(".e2m1x2")) return {2, 1, l.has(".relu")};
    return l.has(".e2m3x2") ? TinyFloat{2, 3, l.has(".relu")} : TinyFloat{3, 2, l.has(".relu")};
  }

  uint32_t spacing() const { return fraction_bits == 1 ? 4 : 8; }
  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
  // A format with one more bit of exponent has the same numbers among its finite ones, scaled by this.
  FloatFormat wider() const { return {exponent_bits + 1, fraction_bits}; }
  double scale() const { return 1.0 / (1 << (1 << (exponent_bits - 1))); }

  uint32_t bits_of(double value) const {
    if (std::isnan(value)) return sign() - 1;
    if (has_relu && value <= 0) return 0;
    return (std::signbit(value) ? sign() : 0) |
           std::min(encode(wider(), std::abs(value) * scale()), sign() - 1);
  }
  uint32_t half_of(uint32_t bits) const {
    if ((bits & sign()) != 0 && has_relu) return 0;
    return ((bits & sign()) != 0 ? kF16.sign() : 0) |
           encode(kF16, decode(wider(), bits & (sign() - 1)) / scale());
  }
};

// A power of two, held as the exponent of a single-precision float.
struct Scale {
  bool rounds_up;
  bool stays_finite;

  uint32_t bits_of(uint32_t single) const {
    constexpr uint32_t kNan = 0xFF;
    constexpr uint32_t kLeast = 1 << 22;  // It is subnormal as a float.
    const uint32_t size = single & kF32.nan();
    if (size > kF32.infinity()) return kNan;
    const bool is_above = rounds_up && size > kLeast && size % (1 << kF32.fraction_bits) != 0;
    return std::min((size >> kF32.fraction_bits) + (is_above ? 1 : 0), stays_finite ? kNan - 1 : kNan);
  }
  static uint32_t bf16_of(uint32_t bits) {
    return bits == 0xFF ? kBf16.nan()
                        : std::max(bits << kBf16.fraction_bits, 1U << (kBf16.fraction_bits - 1));
  }
};

// These are for sm_100 and later.
void add_tiny_floats(Forms& forms) {
  const auto pair_type = [](const Lowering& l) { return l.has(".e2m1x2") ? Type::b8 : Type::b16; };
  forms.add("cvt .rn .satfinite [.relu] .e2m1x2|.e2m3x2|.e3m2x2 .f32", [=](Lowering& l) {
    lower(l, sparse([](float a, float b, TinyFloat to) {
            return to.bits_of(a) << to.spacing() | to.bits_of(b);
          }),
          {pair_type(l), Type::f32})
        .with_mode(TinyFloat::of(l));
  });
  forms.add("cvt .rn [.relu] .f16x2 .e2m1x2|.e2m3x2|.e3m2x2", [=](Lowering& l) {
    lower(l, sparse([](uint32_t a, TinyFloat from) {
            return from.half_of(a >> from.spacing()) << 16 | from.half_of(a);
          }),
          {Type::f16x2, pair_type(l)})
        .with_mode(TinyFloat::of(l));
  });
  forms.add("cvt .rz|.rp [.satfinite] .ue8m0x2 .f32|.bf16x2", [](Lowering& l) {
    const Operation convert =
        l.has(".f32")
            ? sparse([](uint32_t a, uint32_t b, Scale to) { return to.bits_of(a) << 8 | to.bits_of(b); })
            : sparse(
                  [](uint32_t a, Scale to) { return to.bits_of(a & 0xFFFF0000) << 8 | to.bits_of(a << 16); });
    lower(l, convert, {Type::b16, l.type()}).with_mode(Scale{l.has(".rp"), l.has(".satfinite")});
  });
  forms.add("cvt .rn .bf16x2 .ue8m0x2", [](Lowering& l) {
    lower(l,
          sparse([](uint32_t a) { return Scale::bf16_of(a >> 8 & 0xFF) << 16 | Scale::bf16_of(a & 0xFF); }),
          {Type::bf16x2, Type::b16});
  });
}

struct Packing {
  uint8_t bits;
  bool is_signed;
};

void lower_saturating_pack(Lowering& l) {
  const size_t choice = l.choice({".u2", ".s2", ".u4", ".s4", ".u8", ".s8", ".u16", ".s16"});
  const Packing packing{static_cast<uint8_t>(2 << choice / 2), choice % 2 != 0};
  l.expect_operands(packing.bits == 16 ? 3 : 4);
  const Operation pack = sparse([](int32_t a, int32_t b, uint32_t rest, Packing mode) {
    const auto field = [&](int32_t value) {
      return clamped(value, mode.bits, mode.is_signed) % (1U << mode.bits);
    };
    return static_cast<uint32_t>((uint64_t{rest} << mode.bits | field(a)) << mode.bits | field(b));
  });
  const Value rest = packing.bits == 16 ? l.constant(0, Type::b32) : l.input(3, Type::b32);
  l.emit(pack.run, {l.output(0, Type::b32)}, {l.input(1, Type::s32), l.input(2, Type::s32), rest})
      .with_mode(packing);
}

}  // namespace

Value emit_resize(Lowering& l, Value to, Value from) {
  const Operation resize =
      width_of(to.type) == Width::wide ? extension<uint64_t>(from.type) : extension<uint32_t>(from.type);
  l.emit(resize.run, {to}, {from}, {Flow::move});
  return to;
}

Value emit_as_f32(Lowering& l, Value from, bool flushes) {
  if (from.type == Type::f32 && !flushes) return from;
  const Value to = l.temporary(Type::f32);
  const Operation widen = dense([](uint32_t bits, Conversion mode) {
    const FloatFormat format = format_of(mode.from);
    if (mode.flushes) bits = format.flushed(bits);
    return mode.from == Type::f16    ? widened_half<Type::f16>(bits)
           : mode.from == Type::bf16 ? widened_half<Type::bf16>(bits)
                                     : std::bit_cast<float>(bits);
  });
  l.emit(widen.run, {to}, {from}).with_mode(Conversion{.from = from.type, .flushes = flushes});
  return to;
}

void add_conversion_forms(Forms& forms) {
  const std::string integers = " .u8|.u16|.u32|.u64|.s8|.s16|.s32|.s64";
  const std::string floats = " .f16|.bf16|.f32|.f64";
  forms.add("cvt [.sat]" + integers + integers, lower_conversion);
  forms.add("cvt .rni|.rzi|.rmi|.rpi [.ftz] [.sat]" + integers + floats, lower_conversion);
  forms.add("cvt .rn|.rz|.rm|.rp [.ftz] [.sat]" + floats + integers, lower_conversion);
  forms.add("cvt [.rn|.rz|.rm|.rp|.rni|.rzi|.rmi|.rpi] [.ftz] [.sat]" + floats + floats, lower_conversion);
  forms.add("cvt .rn|.rz [.relu] [.satfinite] .f16|.bf16|.tf32 .f32", lower_conversion);
  forms.add("cvt .rna [.satfinite] .tf32 .f32", lower_conversion);
  forms.add("cvt .rn|.rz [.relu] [.satfinite] .f16x2|.bf16x2 .f32", lower_to_pair);
  forms.add("cvt .pack .sat .u16|.s16 .s32", lower_saturating_pack);
  forms.add("cvt .pack .sat .u2|.s2|.u4|.s4|.u8|.s8 .s32 .b32", lower_saturating_pack);
  add_eight_bit_floats(forms);
  add_tiny_floats(forms);
}

}  // namespace warpcheck::machine::isa
