// Binary floats narrower than a double, and the ways of rounding to them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "ptx/types.hpp"

namespace warpcheck::machine::isa {

enum class Rounding : uint8_t { nearest_even, toward_zero, down, up, nearest_away };

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  constexpr uint32_t sign() const { return uint32_t{1} << (exponent_bits + fraction_bits); }
  constexpr uint32_t nan() const { return sign() - 1; }
  constexpr uint32_t infinity() const { return sign() - (uint32_t{1} << fraction_bits); }
  constexpr uint32_t largest() const { return (has_infinity ? infinity() : nan()) - 1; }
  constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  constexpr uint32_t flushed(uint32_t bits) const { return (bits & infinity()) == 0 ? bits & sign() : bits; }
};

inline constexpr FloatFormat kF32{8, 23};
inline constexpr FloatFormat kTf32{8, 10};
inline constexpr FloatFormat kF16{5, 10};
inline constexpr FloatFormat kBf16{8, 7};
inline constexpr FloatFormat kE5m2{5, 2};
inline constexpr FloatFormat kE4m3{4, 3, false};

constexpr bool is_float(ptx::Type type) { return type >= ptx::Type::f16; }
constexpr bool is_float_pair(ptx::Type type) { return type == ptx::Type::f16x2 || type == ptx::Type::bf16x2; }

// The format of one element of the type.
constexpr FloatFormat format_of(ptx::Type type) {
  if (type == ptx::Type::f16 || type == ptx::Type::f16x2) return kF16;
  return type == ptx::Type::bf16 || type == ptx::Type::bf16x2 ? kBf16 : kF32;
}

// Ignores the bits above the format's.
inline double decode(FloatFormat format, uint32_t bits) {
  const uint32_t magnitude = bits & format.nan();
  const uint32_t exponent = magnitude >> format.fraction_bits;
  const uint32_t significand = magnitude - ((std::max(exponent, 1U) - 1) << format.fraction_bits);
  const uint64_t scale = std::max(exponent, 1U) + 1022 + format.least_exponent() - format.fraction_bits;
  double value = significand * std::bit_cast<double>(scale << 52);
  if (magnitude > format.largest())
    value = format.has_infinity && magnitude == format.infinity() ? INFINITY : NAN;
  return (bits & format.sign()) != 0 ? -value : value;
}

// Any NaN becomes the canonical one.
inline uint32_t encode(FloatFormat format, double value, Rounding rounding = Rounding::nearest_even,
                       bool stays_finite = false) {
  if (std::isnan(value)) return format.nan();
  const auto bits = std::bit_cast<uint64_t>(value);
  const bool is_negative = std::signbit(value);
  const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
  const uint64_t significand = (bits & ~uint64_t{0} >> 12) | (value != 0 ? uint64_t{1} << 52 : 0);
  const int dropped =
      std::min(52 - format.fraction_bits + std::max(format.least_exponent() - exponent, 0), 63);
  const uint64_t kept = significand >> dropped;
  const uint64_t rest = significand - (kept << dropped);
  const uint64_t half = uint64_t{1} << (dropped - 1);
  const bool is_nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  const bool goes_outward = rounding == (is_negative ? Rounding::down : Rounding::up);
  const bool breaks_tie_up = rounding == Rounding::nearest_away || kept % 2 != 0;
  const bool rounds_up =
      is_nearest ? rest > half || (rest == half && breaks_tie_up) : goes_outward && rest != 0;
  // A normal number's leading bit, and any carry out of the fraction, add to the exponent.
  uint64_t code =
      (static_cast<uint64_t>(std::max(exponent - format.least_exponent(), 0)) << format.fraction_bits) +
      kept + (rounds_up ? 1 : 0);
  if (code > format.largest()) {
    code = format.largest() + (!stays_finite && (is_nearest || goes_outward || std::isinf(value)) ? 1 : 0);
  }
  return (is_negative ? format.sign() : 0) | code;
}

// Rounds `rounded + error` to odd. Rounding that again, to at least two bits fewer, gives the same result as
// rounding once.
inline double to_odd(double rounded, double error) {
  auto bits = std::bit_cast<uint64_t>(rounded);
  if (error == 0 || !std::isfinite(rounded) || bits % 2 != 0) return rounded;
  return std::bit_cast<double>((error > 0) == (rounded > 0) ? bits + 1 : bits - 1);
}

inline double sum_to_odd(double a, double b) {
  const double sum = a + b;
  const double share_of_b = sum - a;
  return to_odd(sum, (a - (sum - share_of_b)) + (b - share_of_b));
}

// The device has one NaN for single precision. In double precision it keeps payloads, as the host does.
inline float canonical(float value) { return value != value ? std::bit_cast<float>(kF32.nan()) : value; }
inline double canonical(double value) { return value; }

// What the device makes of a NaN that it passes on.
inline float quieted(float value) { return canonical(value); }
inline double quieted(double value) {
  constexpr uint64_t kQuietBit = uint64_t{1} << 51;
  return value != value ? std::bit_cast<double>(std::bit_cast<uint64_t>(value) | kQuietBit) : value;
}

inline float flushed(float value) {
  return std::bit_cast<float>(kF32.flushed(std::bit_cast<uint32_t>(value)));
}
inline double flushed(double value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0, value) : value;
}

template <class T>
T in_unit_range(T value) {
  return value > 0 ? (value < 1 ? value : 1) : 0;
}

// A NaN loses to a number, and -0 is less than +0.
template <class T>
T extremum(T a, T b, bool is_max) {
  const bool is_less = a < b || (a == b && std::copysign(T{1}, a) < 0);
  return std::isnan(a) || (!std::isnan(b) && is_less == is_max) ? b : a;
}

// Appends the one or two numbers that a register holds; nothing for a type that is no float.
inline void append_floats(ptx::Type type, uint64_t bits, std::vector<double>& values) {
  if (!is_float(type)) return;
  values.push_back(type == ptx::Type::f64 ? std::bit_cast<double>(bits) : decode(format_of(type), bits));
  if (is_float_pair(type)) values.push_back(decode(format_of(type), bits >> 16));
}

}  // namespace warpcheck::machine::isa
