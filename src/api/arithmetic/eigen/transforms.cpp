#include <bit>
#include <memory>
#include <numbers>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "api/arithmetic/eigen/kernels.hpp"

namespace warpcheck::math {
namespace {

using Complex = std::complex<double>;

bool has_large_factor(int64_t length) {
  constexpr int64_t kLargestQuickFactor = 31;
  for (int64_t factor = 2; factor <= kLargestQuickFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// Eigen takes time in proportion to each prime factor. Bluestein's convolution has a length with none but 2.
Transform by_convolution(int64_t length) {
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
  const Transform inner = transform_of_length(padded);
  std::vector<Complex> chirp(length);
  std::vector<Complex> filter(padded);
  for (int64_t index = 0, square = 0; index < length; square = (square + 2 * index++ + 1) % (2 * length)) {
    chirp[index] = std::polar(1.0, -std::numbers::pi * square / length);
    filter[index] = filter[(padded - index) % padded] = std::conj(chirp[index]);
  }
  inner(filter.data());
  return [=](Complex* values) {
    std::vector<Complex> work(padded);
    for (int64_t index = 0; index < length; ++index) work[index] = values[index] * chirp[index];
    inner(work.data());
    for (int64_t index = 0; index < padded; ++index) work[index] = std::conj(work[index] * filter[index]);
    inner(work.data());
    for (int64_t index = 0; index < length; ++index)
      values[index] = std::conj(work[index]) * chirp[index] / static_cast<double>(padded);
  };
}

}  // namespace

Transform transform_of_length(int64_t length) {
  if (length == 1) return [](Complex* /*values*/) {};
  if (has_large_factor(length)) return by_convolution(length);
  return [engine = std::make_shared<Eigen::FFT<double>>(),
          input = std::vector<Complex>(length)](Complex* values) mutable {
    std::copy_n(values, input.size(), input.begin());
    engine->fwd(values, input.data(), static_cast<Eigen::Index>(input.size()));
  };
}

}  // namespace warpcheck::math
