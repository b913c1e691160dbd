// A product of matrices with the steps that a neural network's layer takes around it.
#pragma once

#include "api/arithmetic/job.hpp"

namespace warpcheck::math {

// d = activation(alpha a b + beta c + bias). What is optional takes part only if it is there.
struct FusedProduct {
  enum class Activation : uint8_t { none, relu, gelu, relu_gradient, gelu_gradient };
  // What the bias vector is: an input, or the sum of each row of a matrix.
  enum class Bias : uint8_t { none, added, sum_of_result, sum_of_a, sum_of_transposed_b };

  Matrix a;
  Matrix b;
  Matrix c;
  Matrix d;
  Matrix alpha;  // A scalar, or an element for each row.
  Matrix beta;
  Bias bias_use = Bias::none;
  Matrix bias;
  Activation activation = Activation::none;
  // What an activation keeps for its gradient. For GELU it is the input, and for ReLU a bit for each element,
  // in bytes that run down the columns.
  std::optional<Matrix> aux;
  // For types of 8 bits, whose range is small.
  std::optional<Matrix> a_scale;
  std::optional<Matrix> b_scale;
  std::optional<Matrix> c_scale;
  std::optional<Matrix> d_scale;
  std::optional<Matrix> d_maximum;
};

void compute(Job& job, const FusedProduct& fused);

}  // namespace warpcheck::math
