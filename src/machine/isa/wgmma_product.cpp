#include "machine/isa/wgmma_product.hpp"

#include "machine/isa/tensor_core.hpp"

namespace warpcheck::machine::isa {
namespace {

using Rows = WgmmaProduct::Factors<kRowsOfWarp>;
using Columns = WgmmaProduct::Factors<kMostColumns>;
using Floats [[gnu::vector_size(32), gnu::may_alias]] = float;
using Integers [[gnu::vector_size(32), gnu::may_alias]] = int32_t;

// Single bits are taken a word at a time.
uint32_t term_count(Element element) { return element == Element::b1 ? 8 : 256 / bits_of(element); }

FloatFormat format_of_factor(Element element) {
  return std::array{kE4m3, kE5m2, kF16, kBf16, kTf32}.at(static_cast<size_t>(element) -
                                                         static_cast<size_t>(Element::e4m3));
}

// An infinity or a NaN is its own significand, with the exponent of a zero.
template <size_t Lines>
void take_apart(Element element, std::span<const Line> lines, bool negates,
                WgmmaProduct::Factors<Lines>& factors) {
  const uint32_t terms = term_count(element);
  const uint32_t width = 256 / terms;
  const auto bits_at = [&](size_t line, uint32_t term) {
    return lines[line][term * width / 32] >> term * width % 32;
  };
  if (is_integer(element)) {
    for (uint32_t term = 0; term < terms; ++term) {
      for (size_t line = 0; line < lines.size(); ++line) {
        const uint32_t bits = bits_at(line, term);
        factors.exponents[term][line] =
            element == Element::s8 ? static_cast<int8_t>(bits)
                                   : static_cast<int32_t>(element == Element::u8 ? bits & 0xFF : bits);
      }
    }
    return;
  }
  const FloatFormat format = format_of_factor(element);
  const uint32_t ignored = element == Element::tf32 ? kF32.fraction_bits - kTf32.fraction_bits : 0;
  const auto unit = static_cast<float>(power_of_two(-format.fraction_bits));
  factors.has_nonfinite = {};
  for (uint32_t term = 0; term < terms; ++term) {
    for (size_t line = 0; line < lines.size(); ++line) {
      const uint32_t bits = bits_at(line, term) >> ignored ^ (negates ? format.sign() : 0);
      const uint32_t magnitude = bits & format.nan();
      const uint32_t above_least = std::max(magnitude >> format.fraction_bits, 1U) - 1;
      const bool is_finite = magnitude <= format.largest();
      const float finite =
          static_cast<float>(static_cast<int32_t>(magnitude - (above_least << format.fraction_bits))) * unit;
      const float size = is_finite                                               ? finite
                         : format.has_infinity && magnitude == format.infinity() ? INFINITY
                                                                                 : NAN;
      factors.significands[term][line] = (bits & format.sign()) != 0 ? -size : size;
      factors.exponents[term][line] = magnitude != 0 && is_finite
                                          ? static_cast<int32_t>(above_least) + format.least_exponent()
                                          : kNoExponent;
      factors.has_nonfinite[line] |= !is_finite;
    }
  }
}

void add_integers(const WgmmaShape& shape, const Rows& a, const Columns& b, Sums& sums) {
  for (uint32_t row = 0; row < kRowsOfWarp; ++row) {
    std::array<int32_t, kMostColumns> totals{};
    for (uint32_t term = 0; term < term_count(shape.a); ++term) {
      const int32_t factor = a.exponents[term][row];
      for (uint32_t column = 0; column < shape.columns; ++column) {
        const int32_t other = b.exponents[term][column];
        totals[column] +=
            shape.a == Element::b1 ? std::popcount(static_cast<uint32_t>(factor & other)) : factor * other;
      }
    }
    for (uint32_t column = 0; column < shape.columns; ++column) {
      const int64_t sum = int64_t{static_cast<int32_t>(sums[row][column])} + totals[column];
      sums[row][column] = shape.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
}

// As aligned_sums does, for a strip of one row. The cut terms are small integers, and are added as such.
Strip<double> add_strip(const Rows& a, const Columns& b, uint32_t row, uint32_t left, uint32_t terms,
                        const Strip<float>& sums, int32_t least_of_sums, int32_t kept_bits) {
  const auto exponents = [&](uint32_t term) -> const Integers& {
    return reinterpret_cast<const Integers&>(b.exponents[term][left]);
  };
  Integers largest;
  for (uint32_t column = 0; column < kStrip; ++column)
    largest[column] = std::max(exponent_of(sums[column], least_of_sums), kLowestAlignment);
  for (uint32_t term = 0; term < terms; ++term) {
    const Integers own = exponents(term) + a.exponents[term][row];
    largest = own > largest ? own : largest;
  }
  // A term that is scaled by less than this comes to nothing all the same, and would only be slow.
  constexpr int32_t kLeastScale = 64;
  const Integers bias = 127 + kept_bits - largest;
  Integers whole{};
  for (uint32_t term = 0; term < terms; ++term) {
    Integers scale = exponents(term) + a.exponents[term][row] + bias;
    scale = (scale > kLeastScale ? scale : kLeastScale) << 23;
    const Floats product =
        reinterpret_cast<const Floats&>(b.significands[term][left]) * a.significands[term][row];
    whole += __builtin_convertvector(product * reinterpret_cast<const Floats&>(scale), Integers);
  }
  const auto totals = std::bit_cast<Strip<int32_t>>(whole);
  const auto alignments = std::bit_cast<Strip<int32_t>>(largest);
  Strip<double> results;
#pragma GCC unroll 1
  for (uint32_t column = 0; column < kStrip; ++column) {
    const int32_t shift = kept_bits - alignments[column];
    results[column] =
        (totals[column] + std::trunc(sums[column] * power_of_two(shift))) * power_of_two(-shift);
  }
  return results;
}

// For a sum that has an infinite or NaN term, where only signs and zeros matter.
double nonfinite_sum(const Rows& a, const Columns& b, uint32_t row, uint32_t column, uint32_t terms,
                     double sum) {
  for (uint32_t term = 0; term < terms; ++term)
    sum += double{a.significands[term][row]} * b.significands[term][column];
  return sum;
}

void add_floats(const WgmmaShape& shape, const Rows& a, const Columns& b, Sums& sums) {
  // Products of 8-bit floats keep only 13 bits below the largest exponent, and so does a result of single
  // precision.
  constexpr int32_t kKeptOfBytes = 13;
  const bool has_bytes = bits_of(shape.a) == 8;
  const uint32_t result_mask = has_bytes ? UINT32_MAX << (kF32.fraction_bits - kKeptOfBytes) : UINT32_MAX;
  const bool sums_halves = shape.sum == Element::f16;
  const uint32_t terms = term_count(shape.a);
  for (uint32_t left = 0; left < shape.columns; left += kStrip) {
    const bool has_nonfinite =
        std::ranges::count(std::span(b.has_nonfinite).subspan(left, kStrip), true) != 0;
    for (uint32_t row = 0; row < kRowsOfWarp; ++row) {
      auto& bits = reinterpret_cast<Strip<uint32_t>&>(sums[row][left]);
      auto olds = std::bit_cast<Strip<float>>(bits);
      for (uint32_t column = 0; sums_halves && column < kStrip; ++column)
        olds[column] = static_cast<float>(decode(kF16, bits[column]));
      Strip<double> totals =
          add_strip(a, b, row, left, terms, olds, (sums_halves ? kF16 : kF32).least_exponent(),
                    has_bytes ? kKeptOfBytes : kKeptBits);
      for (uint32_t column = 0; (has_nonfinite || a.has_nonfinite[row]) && column < kStrip; ++column) {
        if (a.has_nonfinite[row] || b.has_nonfinite[left + column])
          totals[column] = nonfinite_sum(a, b, row, left + column, terms, olds[column]);
      }
      if (sums_halves) {
        for (uint32_t column = 0; column < kStrip; ++column) {
          const uint32_t half = encode(kF16, totals[column]);
          bits[column] = half == kF16.sign() ? 0 : half;
        }
        continue;
      }
#pragma GCC unroll 1
      for (uint32_t column = 0; column < kStrip; ++column) {
        const float sum = chopped(totals[column]);
        bits[column] = std::bit_cast<uint32_t>(sum) & (sum == sum ? result_mask : UINT32_MAX);
      }
    }
  }
}

}  // namespace

void WgmmaProduct::set_b(const WgmmaShape& shape, std::span<const Line> columns, bool negates) {
  shape_ = shape;
  vectorized<take_apart<kMostColumns>>()(shape.b, columns, negates, b_);
}

void WgmmaProduct::add_to(Sums& sums, std::span<const Line> rows) const {
  Rows a;
  vectorized<take_apart<kRowsOfWarp>>()(shape_.a, rows, false, a);
  (is_integer(shape_.a) ? vectorized<add_integers>() : vectorized<add_floats>())(shape_, a, b_, sums);
}

std::vector<WgmmaProduct::Nonfinite> WgmmaProduct::nonfinite_between(const Sums& before, const Sums& after,
                                                                     std::span<const Line> rows) const {
  std::vector<Nonfinite> made;
  if (is_integer(shape_.a)) return made;
  Rows a;
  take_apart(shape_.a, rows, false, a);
  const auto value_of = [&](uint32_t bits) {
    return shape_.sum == Element::f16 ? decode(kF16, bits & 0xFFFF) : double{std::bit_cast<float>(bits)};
  };
  const auto factor = [](const auto& factors, uint32_t term, uint32_t line) {
    return std::ldexp(double{factors.significands[term][line]}, factors.exponents[term][line]);
  };
  for (uint32_t row = 0; row < kRowsOfWarp; ++row) {
    for (uint32_t column = 0; column < shape_.columns; ++column) {
      const double result = value_of(after[row][column]);
      if (std::isfinite(result)) continue;
      double largest = value_of(before[row][column]);
      for (uint32_t term = 0; term < term_count(shape_.a); ++term) {
        for (const double own : {factor(a, term, row), factor(b_, term, column)}) {
          if (std::isnan(own) || std::abs(own) > std::abs(largest)) largest = own;
        }
      }
      if (std::isfinite(largest) || (std::isnan(result) && !std::isnan(largest)))
        made.push_back({row, column, result, largest});
    }
  }
  return made;
}

}  // namespace warpcheck::machine::isa
