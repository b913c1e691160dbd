// All that is asked of Eigen. Only the files of this folder include it, since it is slow to compile.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>

namespace warpcheck::math {

struct ProductSize {
  int64_t rows;
  int64_t columns;
  int64_t inner;
};

template <class T>
struct Factor {
  const T* data;
  int64_t leading_dimension;
  bool is_by_rows = false;
};

// A matrix that is only a pointer lies by columns, with no gaps.
struct ProductKernels {
  void (*set)(ProductSize size, Factor<float> left, Factor<float> right, float* product);
  void (*add)(ProductSize size, double factor, const double* left, const double* right, double* sum);
};

extern const ProductKernels kPortableProducts;
extern const ProductKernels kWideProducts;  // For x86-64 with AVX2.

// Those that suit this processor.
const ProductKernels& product_kernels();

// The forward Fourier transform of one length, in place and unscaled.
using Transform = std::function<void(std::complex<double>*)>;
Transform transform_of_length(int64_t length);

}  // namespace warpcheck::math
