#include "api/arithmetic/product.hpp"

#include "api/arithmetic/eigen/kernels.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::math {
namespace {

// One part of each element, by columns.
template <class T>
std::vector<T> plane_of(const View& view, double Number::* part) {
  std::vector<T> plane(view.height() * view.width());
  const auto take = [&](int64_t row, int64_t column) {
    plane[row + column * view.height()] = static_cast<T>(view(row, column).*part);
  };
  if (view.matrix().is_dense()) {
    view.for_each(take);
    return plane;
  }
  for (int64_t column = 0; column < view.width(); ++column) {
    for (int64_t row = 0; row < view.height(); ++row) take(row, column);
  }
  return plane;
}

// Floats are used where they lie if they can be, and anything else through `copy`.
Factor<float> factor_of(const View& view, std::vector<float>& copy) {
  const Matrix& matrix = view.matrix();
  const auto* data = reinterpret_cast<const float*>(view.data());
  if (matrix.type == CUDA_R_32F && matrix.is_dense() &&
      reinterpret_cast<uintptr_t>(data) % sizeof(float) == 0) {
    if (matrix.row_step == 1 && matrix.column_step >= matrix.rows)
      return {data, matrix.column_step, matrix.is_transposed};
    if (matrix.column_step == 1 && matrix.row_step >= matrix.columns)
      return {data, matrix.row_step, !matrix.is_transposed};
  }
  copy = plane_of<float>(view, &Number::re);
  return {copy.data(), view.height()};
}

// The sum of integers must be exact.
bool needs_doubles(Type type) { return type == CUDA_R_64F || type == CUDA_R_8I || is_complex(type); }

}  // namespace

const ProductKernels& product_kernels() {
#ifdef __x86_64__
  if (machine::has_wide_vectors()) return kWideProducts;
#endif
  return kPortableProducts;
}

Product::Product(const View& left, const View& right)
    : height_(left.height()), row_origins_(left.height()), column_origins_(right.width()) {
  if (!left.matrix().is_dense() && right.width() == 1) {
    multiply_band(left, right);
    return;
  }
  needs_doubles(left.matrix().type) ? multiply_doubles(left, right) : multiply_singles(left, right);
  for (int64_t inner = 0; inner < left.width() && !left.is_defined(); ++inner) {
    for (int64_t row = 0; row < height_; ++row)
      row_origins_[row] = joined(row_origins_[row], left(row, inner).origin);
  }
  for (int64_t column = 0; column < right.width() && !right.is_defined(); ++column) {
    for (int64_t inner = 0; inner < right.height(); ++inner)
      column_origins_[column] = joined(column_origins_[column], right(inner, column).origin);
  }
}

// A band can be far too long to be filled out to a square.
void Product::multiply_band(const View& left, const View& right) {
  for (int64_t row = 0; row < height_; ++row) {
    Number sum;
    const auto [begin, end] = left.columns_of(row);
    for (int64_t inner = begin; inner < end; ++inner) sum = sum + left(row, inner) * right(inner);
    reals_.push_back(sum.re);
    imaginaries_.push_back(sum.im);
    row_origins_[row] = sum.origin;
  }
}

void Product::multiply_singles(const View& left, const View& right) {
  std::vector<float> left_copy;
  std::vector<float> right_copy;
  singles_ = std::make_unique_for_overwrite<float[]>(height_ * right.width());
  product_kernels().set({height_, right.width(), left.width()}, factor_of(left, left_copy),
                        factor_of(right, right_copy), singles_.get());
}

void Product::multiply_doubles(const View& left, const View& right) {
  const auto add = [&](double sign, const std::vector<double>& a, const std::vector<double>& b,
                       std::vector<double>& sum) {
    sum.resize(height_ * right.width());
    product_kernels().add({height_, right.width(), left.width()}, sign, a.data(), b.data(), sum.data());
  };
  const std::vector left_reals = plane_of<double>(left, &Number::re);
  const std::vector right_reals = plane_of<double>(right, &Number::re);
  add(1, left_reals, right_reals, reals_);
  if (!is_complex(left.matrix().type)) return;
  const std::vector left_imaginaries = plane_of<double>(left, &Number::im);
  const std::vector right_imaginaries = plane_of<double>(right, &Number::im);
  add(-1, left_imaginaries, right_imaginaries, reals_);
  add(1, left_reals, right_imaginaries, imaginaries_);
  add(1, left_imaginaries, right_reals, imaginaries_);
}

}  // namespace warpcheck::math
