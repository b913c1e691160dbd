// Where the elements of a matrix, a vector or a scalar lie, as a call's arguments say.
#pragma once

#include "api/arithmetic/number.hpp"
#include "detect/operand.hpp"

namespace warpcheck::math {

struct Matrix {
  // What the elements outside the stored band are.
  enum class Rest : uint8_t { zero, zero_with_unit_diagonal, symmetric, hermitian };
  static constexpr int64_t kAll = INT64_MAX / 4;

  std::string name;  // "argument `A`"
  uint64_t pointer = 0;
  Type type = CUDA_R_32F;
  int64_t rows = 1;  // As it is stored.
  int64_t columns = 1;
  int64_t row_step = 1;
  int64_t column_step = 0;
  int64_t first = 0;
  std::string shape;  // For reports.

  // Element (i, j) is stored if -above <= i - j <= below.
  int64_t below = kAll;
  int64_t above = kAll;
  Rest rest = Rest::zero;
  bool is_packed = false;  // The columns of a triangle follow each other with no gap.
  bool is_transposed = false;
  bool is_conjugated = false;

  // How to find each matrix of a batch.
  int64_t batch_step = 0;
  bool is_pointer_array = false;

  // For an argument in the host's memory, a copy that the call takes or gives back.
  std::shared_ptr<std::vector<std::byte>> on_host;

  bool is_dense() const { return below == kAll && above == kAll; }
  // As the arithmetic sees it.
  int64_t height() const { return is_transposed ? columns : rows; }
  int64_t width() const { return is_transposed ? rows : columns; }

  Matrix transposed(bool conjugates = false) const {
    Matrix other = *this;
    other.is_transposed = !is_transposed;
    other.is_conjugated = is_conjugated != conjugates;
    return other;
  }
};

// For a scalar. The host cannot tell of one in the device's memory.
inline bool may_be_zero(const Matrix& scalar) {
  return !scalar.on_host || load(scalar.type, scalar.on_host->data()).is(0);
}

}  // namespace warpcheck::math
