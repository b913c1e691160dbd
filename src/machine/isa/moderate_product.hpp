// The quick way for a dense matrix product with sums of single precision, whose numbers are all moderate.
// Each product is then exact as a float, and the cut terms are integers whose sum fits in a word.
#pragma once

#include "machine/isa/tensor_core.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine::isa {

// No moderate factor has an exponent further from zero than this, nor a moderate sum than twice this.
inline constexpr int32_t kModerateExponent = 40;

// As aligned_sums and `chopped` do, for `Strips` strips of one row and at most 16 terms. B's rows lie `width`
// apart. Returns false, having changed nothing, if a sum is not moderate or is too near overflowing a word.
template <uint32_t Strips>
bool add_moderate_products(Factors a, Factors b, uint32_t width, uint32_t count, float* sums) {
  using Floats [[gnu::vector_size(32)]] = float;
  using Integers [[gnu::vector_size(32)]] = int32_t;
  const auto each_strip = [](auto visit) {
    [&]<uint32_t... Numbers>(std::integer_sequence<uint32_t, Numbers...>) {
      (visit(Numbers), ...);
    }(std::make_integer_sequence<uint32_t, Strips>());
  };
  std::array<Integers, Strips> largest;
  Integers faults{};
  each_strip([&](uint32_t strip) {
    const Integers size = vector_at<Integers>(sums + strip * kStrip) & INT32_MAX;
    const Integers exponent = (size >> 23) - 127;
    faults |= (size != 0) & ((exponent > 2 * kModerateExponent) | (exponent < -2 * kModerateExponent));
    // Every product that is not zero has a higher exponent than this.
    largest[strip] = size == 0 ? -100 : exponent;
  });
#pragma GCC unroll 4
  for (uint32_t term = 0; term < count; ++term) {
    each_strip([&](uint32_t strip) {
      const Integers own =
          vector_at<Integers>(b.exponents + size_t{term} * width + strip * kStrip) + a.exponents[term];
      const Integers so_far = largest[strip];  // Without the copy, GCC does not see a maximum here.
      largest[strip] = own > so_far ? own : so_far;
    });
  }
  std::array<Floats, Strips> scales;
  std::array<Integers, Strips> wholes{};
  each_strip([&](uint32_t strip) {
    scales[strip] = reinterpret_cast<Floats>((127 + kKeptBits - largest[strip]) << 23);
  });
#pragma GCC unroll 4
  for (uint32_t term = 0; term < count; ++term) {
    each_strip([&](uint32_t strip) {
      const Floats product =
          vector_at<Floats>(b.values + size_t{term} * width + strip * kStrip) * a.values[term];
      wholes[strip] += __builtin_convertvector(product * scales[strip], Integers);
    });
  }
  constexpr int32_t kRoom = INT32_MAX - (4 << kKeptBits);
  each_strip([&](uint32_t strip) { faults |= (wholes[strip] > kRoom) | (wholes[strip] < -kRoom); });
  if (has_any_bit(faults)) return false;
  each_strip([&](uint32_t strip) {
    const Integers total =
        wholes[strip] +
        __builtin_convertvector(vector_at<Floats>(sums + strip * kStrip) * scales[strip], Integers);
    const Floats nearest = __builtin_convertvector(total, Floats);
    const Integers back = __builtin_convertvector(nearest, Integers);
    const Integers went_outward = total < 0 ? back < total : back > total;
    const auto unit = reinterpret_cast<Floats>((127 - kKeptBits + largest[strip]) << 23);
    put_vector(sums + strip * kStrip,
               reinterpret_cast<Floats>(reinterpret_cast<Integers>(nearest) + went_outward) * unit);
  });
  return true;
}

}  // namespace warpcheck::machine::isa
