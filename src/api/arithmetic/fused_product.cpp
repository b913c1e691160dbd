#include "api/arithmetic/fused_product.hpp"

#include <numbers>

#include "api/arithmetic/product.hpp"

namespace warpcheck::math {
namespace {

using Activation = FusedProduct::Activation;
using Bias = FusedProduct::Bias;

// GELU is approximated with a hyperbolic tangent of this cubic.
constexpr double kLinear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kCubic = 0.044715 * kLinear;

double gelu_tangent(double x) { return std::tanh(x * (kLinear + kCubic * x * x)); }
Number gelu(Number x) { return {x.re * (1 + gelu_tangent(x.re)) / 2, 0, joined(x.origin)}; }

Number gelu_slope(Number x) {
  const double tangent = gelu_tangent(x.re);
  return {(1 + tangent + x.re * (1 - tangent * tangent) * (kLinear + 3 * kCubic * x.re * x.re)) / 2, 0,
          x.origin};
}

// The rows of a column must come in order.
void keep_bit(View& mask, int64_t row, int64_t column, Number value) {
  const Number earlier = row % 8 == 0 ? Number() : mask(row / 8, column);
  mask.set(row / 8, column, earlier + Number{value.re > 0 ? std::ldexp(1, row % 8) : 0, 0, value.origin});
}

Number activate(Activation activation, Number value, const View* kept, View* to_keep, int64_t row,
                int64_t column) {
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      if (to_keep != nullptr) keep_bit(*to_keep, row, column, value);
      return {value.re < 0 ? 0 : value.re, 0, value.origin};
    case Activation::gelu:
      if (to_keep != nullptr) to_keep->set(row, column, value);
      return gelu(value);
    case Activation::relu_gradient: {
      const Number bits = (*kept)(row / 8, column);
      return {(static_cast<int>(bits.re) >> row % 8 & 1) != 0 ? value.re : 0, 0,
              joined(value.origin, bits.origin)};
    }
    case Activation::gelu_gradient:
      return value * gelu_slope((*kept)(row, column));
  }
  return value;
}

// A factor for each row. If they are all 0, there are none.
std::vector<Number> factors_of_rows(Job& job, const Matrix& given, Number scale, int64_t rows) {
  const View& view = job.read(given);
  if (view.height() == 1) job.require_defined(view);
  if (view.height() == 1 && view(0).is(0)) return {};
  std::vector<Number> factors(rows);
  for (int64_t row = 0; row < rows; ++row) factors[row] = scale * view(view.height() == 1 ? 0 : row);
  return factors;
}

void store_row_sums(View& sums, const View& matrix) {
  for (int64_t row = 0; row < matrix.height(); ++row) {
    Number sum;
    for (int64_t column = 0; column < matrix.width(); ++column) sum = sum + matrix(row, column);
    sums.set(row, 0, sum);
  }
}

}  // namespace

void compute(Job& job, const FusedProduct& fused) {
  const auto scale_of = [&](const std::optional<Matrix>& scale) {
    return scale ? job.scalar(*scale) : Number{1};
  };
  const int64_t rows = fused.d.height();
  const bool is_gradient = fused.activation >= Activation::relu_gradient;
  View& d = job.write(fused.d);
  const auto alphas =
      factors_of_rows(job, fused.alpha, scale_of(fused.a_scale) * scale_of(fused.b_scale), rows);
  const auto betas = factors_of_rows(job, fused.beta, scale_of(fused.c_scale), rows);
  const View* c = betas.empty() ? nullptr : &job.read(fused.c);
  if (c != nullptr) job.keep_apart_unless_same(d, *c);
  const View* bias = fused.bias_use == Bias::added ? &job.read(fused.bias) : nullptr;
  const View* kept = fused.aux && is_gradient ? &job.read(*fused.aux) : nullptr;
  View* to_keep = fused.aux && !is_gradient ? &job.write(*fused.aux) : nullptr;
  std::optional<Product> product;
  if (!alphas.empty() && fused.a.width() != 0) {
    const View& a = job.read(fused.a);
    const View& b = job.read(fused.b);
    job.keep_apart(d, a);
    job.keep_apart(d, b);
    product.emplace(a, b);
  }

  const Number d_scale = scale_of(fused.d_scale);
  std::vector<Number> row_sums(fused.bias_use == Bias::sum_of_result ? rows : 0);
  Number maximum;
  d.for_each([&](int64_t row, int64_t column) {
    Number value = product ? alphas[row] * (*product)(row, column) : Number();
    if (c != nullptr) value = value + betas[row] * (*c)(row, column);
    if (bias != nullptr) value = value + (*bias)(row);
    value = activate(fused.activation, value, kept, to_keep, row, column);
    if (!row_sums.empty()) row_sums[row] = row_sums[row] + value;
    maximum = {std::max(maximum.re, magnitude(value)), 0, joined(maximum.origin, value.origin)};
    d.set(row, column, d_scale * value);
  });

  if (fused.d_maximum) job.write(*fused.d_maximum).set(0, 0, maximum);
  if (fused.bias_use < Bias::sum_of_result) return;
  View& sums = job.write(fused.bias);
  for (size_t row = 0; row < row_sums.size(); ++row) sums.set(static_cast<int64_t>(row), 0, row_sums[row]);
  if (fused.bias_use == Bias::sum_of_a) store_row_sums(sums, job.read(fused.a));
  if (fused.bias_use == Bias::sum_of_transposed_b) store_row_sums(sums, job.read(fused.b.transposed()));
}

}  // namespace warpcheck::math
