// Floating-point functions without branches or library calls, so that a loop over lanes vectorises. Each
// gives the same bits as the plain way, or says that it is not sure.
#pragma once

#include <numbers>

#include "machine/isa/float_mode.hpp"

namespace warpcheck::machine::isa {

// For f16 or bf16. It ignores the upper half of the word.
template <Type Half>
float widened_half(uint32_t bits) {
  if constexpr (Half == Type::bf16) return std::bit_cast<float>(bits << 16);
  constexpr uint32_t kRebias = 112 << 23;
  const uint32_t exponent = bits & kF16.infinity();
  const uint32_t normal = ((bits & kF16.nan()) << 13) + (exponent == kF16.infinity() ? 2 * kRebias : kRebias);
  const auto subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(normal + (1 << 23)) - 0x1p-14F);
  return std::bit_cast<float>((exponent == 0 ? subnormal : normal) | (bits & kF16.sign()) << 16);
}

// Rounds to nearest. Any NaN becomes the canonical one.
template <Type Half>
uint32_t rounded_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if constexpr (Half == Type::bf16)
    return value != value ? kBf16.nan() : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  const float size = std::abs(value) < 0x1p16F ? std::abs(value) : 0x1p16F;
  const auto size_bits = std::bit_cast<uint32_t>(size);
  const uint32_t normal = (size_bits - (112 << 23) + 0xFFF + (size_bits >> 13 & 1)) >> 13;
  // Adding a half leaves the bits of a subnormal result at the low end.
  const uint32_t subnormal = std::bit_cast<uint32_t>(size + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  return value != value ? kF16.nan() : (size < 0x1p-14F ? subnormal : normal) | (bits >> 16 & kF16.sign());
}

inline float sum_to_odd(float a, float b) {
  const float sum = a + b;
  const float share_of_b = sum - a;
  const float error = (a - (sum - share_of_b)) + (b - share_of_b);
  const auto bits = std::bit_cast<int32_t>(sum);
  const int32_t is_too_large = (bits ^ std::bit_cast<int32_t>(error)) >> 31;
  // The error of a sum that is not finite is a NaN.
  return std::abs(error) > 0 ? std::bit_cast<float>((bits + is_too_large) | 1) : sum;
}

// The first terms of a power series, from the highest down.
template <size_t Count>
double polynomial(const std::array<double, Count>& coefficients, double x) {
  double sum = coefficients[0];
#pragma GCC unroll 16
  for (size_t index = 1; index < Count; ++index) sum = std::fma(sum, x, coefficients[index]);
  return sum;
}

// The C library's result and `value` each lie within about 2^-33 of the exact one, relatively. So they round
// to the same float unless they are near the middle between two.
inline Attempt<float> as_library_rounds(double value, bool is_in_range) {
  constexpr uint32_t kMiddle = 1 << 28;
  constexpr uint32_t kMargin = 1 << 20;
  const uint32_t dropped = static_cast<uint32_t>(std::bit_cast<uint64_t>(value)) % (2 * kMiddle);
  return {static_cast<float>(value),
          static_cast<bool>(is_in_range & (dropped - (kMiddle - kMargin) > 2 * kMargin))};
}

inline Attempt<float> quick_exp2(float x) {
  static constexpr auto kSeries = [] {
    std::array<double, 10> series{};
    series.back() = 1;
    for (size_t power = 1; power < series.size(); ++power)
      series[9 - power] = series[10 - power] * std::numbers::ln2 / static_cast<double>(power);
    return series;
  }();
  // Adding this rounds to a whole number, and leaves that in the low bits.
  constexpr float kShifter = 0x1.8p23F;
  const uint32_t unless_zero = static_cast<uint32_t>(x < -151) - 1;
  const auto power = std::bit_cast<float>(std::bit_cast<uint32_t>(x) & unless_zero);
  const float shifted = power + kShifter;
  const uint32_t scale = (std::bit_cast<uint32_t>(shifted) + 127) << 23 & unless_zero;
  Attempt<float> result =
      as_library_rounds(polynomial(kSeries, power - (shifted - kShifter)), std::abs(power) <= 125);
  result.value *= std::bit_cast<float>(scale);
  return result;
}

// The sine of an angle that the device has reduced, with `Quarters` of a turn added.
template <int Quarters>
Attempt<float> quick_sine(float angle) {
  static constexpr auto kSeries = [] {
    std::array<double, 8> series{};
    series.back() = std::numbers::pi;
    for (size_t term = 1; term < series.size(); ++term)
      series[7 - term] = -series[8 - term] * std::numbers::pi * std::numbers::pi /
                         static_cast<double>(2 * term * (2 * term + 1));
    return series;
  }();
  const double product = double{angle} * static_cast<float>(std::numbers::inv_pi / 2);
  const auto turns = std::bit_cast<double>(std::bit_cast<uint64_t>(product) & UINT64_MAX << 29);
  const double halves = std::trunc((turns - std::trunc(turns)) * 0x1p25) * 0x1p-24 + Quarters * 0.5;
  const double shifted = halves + 0x1.8p52;
  const double rest = halves - (shifted - 0x1.8p52);
  const double size = polynomial(kSeries, rest * rest) * rest;
  const auto sine =
      std::bit_cast<double>(std::bit_cast<uint64_t>(size) ^ std::bit_cast<uint64_t>(shifted) << 63);
  // Near a zero, the plain way's rounding of the angle shows.
  return as_library_rounds(sine, std::abs(static_cast<float>(sine)) > 0x1p-12F);
}

}  // namespace warpcheck::machine::isa
