// The arithmetic of one row of a matrix product, rounded as an H100 or H200 rounds it.
#pragma once

#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine::isa {

// Columns are computed this many at a time.
inline constexpr uint32_t kStrip = 8;
template <class T>
using Strip = std::array<T, kStrip>;

// The exponent given to a zero. It is so low that the other terms are never aligned to it.
inline constexpr int32_t kNoExponent = -4096;

inline constexpr int32_t kKeptBits = 25;
inline constexpr int32_t kLowestAlignment = -133;

// A subnormal number counts as having its format's least exponent.
inline int32_t exponent_of(float value, int32_t least) {
  const auto biased = static_cast<int32_t>(std::bit_cast<uint32_t>(value) >> 23 & 0xFF);
  return value == 0 ? kNoExponent : std::max(biased - 127, least);
}

inline double power_of_two(int32_t exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

struct Factors {
  const float* values;
  const int32_t* exponents;
};

// Adds `count` products to each sum, exactly, once all are cut off 25 bits below the largest exponent among
// them. A product's exponent is the sum of its factors'. The term `k` takes B's strip from `starts[k]`.
inline Strip<double> aligned_sums(Factors a, Factors b, const uint16_t* starts, uint32_t count,
                                  const Strip<float>& sums, int32_t least_of_sums) {
  Strip<int32_t> largest;
  for (uint32_t column = 0; column < kStrip; ++column)
    largest[column] = std::max(exponent_of(sums[column], least_of_sums), kLowestAlignment);
  for (uint32_t term = 0; term < count; ++term) {
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kStrip; ++column)
      largest[column] = std::max(largest[column], a.exponents[term] + (b.exponents + starts[term])[column]);
  }
  Strip<double> scales;
  Strip<double> totals;
  for (uint32_t column = 0; column < kStrip; ++column) {
    scales[column] = power_of_two(kKeptBits - largest[column]);
    totals[column] = std::trunc(sums[column] * scales[column]);
  }
  for (uint32_t term = 0; term < count; ++term) {
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kStrip; ++column)
      totals[column] +=
          std::trunc(double{a.values[term]} * (b.values + starts[term])[column] * scales[column]);
  }
  for (uint32_t column = 0; column < kStrip; ++column)
    totals[column] *= power_of_two(largest[column] - kKeptBits);
  return totals;
}

// Rounds toward zero, except that too large a number becomes infinite. A zero is always positive.
inline float chopped(double value) {
  constexpr uint64_t kExtraBits = (uint64_t{1} << 29) - 1;
  const double whole = std::trunc(value * 0x1p149) * 0x1p-149;
  return canonical(static_cast<float>(std::bit_cast<double>(std::bit_cast<uint64_t>(whole) & ~kExtraBits)) +
                   0.0F);
}

}  // namespace warpcheck::machine::isa
