// This file is compiled once for each vector width. The build renames Eigen's namespace each time, so that
// the linker mixes no copies.
#include <Eigen/Core>

#include "api/arithmetic/eigen/kernels.hpp"

namespace warpcheck::math {
namespace {

template <class T, int Order = Eigen::ColMajor>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Order>;

template <class Use>
void with_map(Factor<float> factor, int64_t rows, int64_t columns, Use use) {
  using Stride = Eigen::OuterStride<>;
  const Stride stride(factor.leading_dimension);
  if (factor.is_by_rows) {
    use(Eigen::Map<const Dense<float, Eigen::RowMajor>, 0, Stride>(factor.data, rows, columns, stride));
  } else {
    use(Eigen::Map<const Dense<float>, 0, Stride>(factor.data, rows, columns, stride));
  }
}

void set(ProductSize size, Factor<float> left, Factor<float> right, float* product) {
  with_map(left, size.rows, size.inner, [&](const auto& a) {
    with_map(right, size.inner, size.columns, [&](const auto& b) {
      Eigen::Map<Dense<float>>(product, size.rows, size.columns).noalias() = a * b;
    });
  });
}

void add(ProductSize size, double factor, const double* left, const double* right, double* sum) {
  const Eigen::Map<const Dense<double>> a(left, size.rows, size.inner);
  const Eigen::Map<const Dense<double>> b(right, size.inner, size.columns);
  Eigen::Map<Dense<double>>(sum, size.rows, size.columns).noalias() += factor * a * b;
}

}  // namespace

const ProductKernels WARPCHECK_PRODUCTS{set, add};

}  // namespace warpcheck::math
