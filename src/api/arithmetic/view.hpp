// The elements of one matrix, once its memory has been checked.
#pragma once

#include "api/arithmetic/matrix.hpp"

namespace warpcheck::math {

class View {
 public:
  // Indices from `begin` to just before `end`.
  struct Span {
    int64_t begin;
    int64_t end;
  };

  struct Bits {
    std::array<std::byte, 16> bytes;
    Origin origin;
  };

  // `bytes` is where the operand's pointer leads.
  View(const Matrix& matrix, detect::Operand operand, std::byte* bytes, std::vector<Origin> origins);

  int64_t height() const { return matrix_.height(); }
  int64_t width() const { return matrix_.width(); }

  Number operator()(int64_t row, int64_t column = 0) const {
    if (matrix_.is_transposed) std::swap(row, column);
    const Number value = is_dense_ ? stored(row, column) : implied(row, column);
    return matrix_.is_conjugated ? conjugate(value) : value;
  }

  // The element must be one that is stored.
  void set(int64_t row, int64_t column, Number value) {
    if (matrix_.is_transposed) std::swap(row, column);
    if (matrix_.rest == Matrix::Rest::hermitian && row == column) value.im = 0;
    store(matrix_.type, address_of(row, column), value);
    note_result(row, column, value.origin);
  }

  // For copies, which programs also use on integers. The view must not be transposed.
  Bits bits(int64_t row, int64_t column) const;
  void set_bits(int64_t row, int64_t column, const Bits& bits);

  // Calls `visit(row, column)` for each element that is stored.
  template <class Visit>
  void for_each(Visit visit) const {
    const Matrix& own = matrix_;
    for (int64_t column = 0; column < own.columns; ++column) {
      const int64_t end = std::min(own.rows, column + own.below + 1);
      for (int64_t row = std::max<int64_t>(0, column - own.above); row < end; ++row)
        own.is_transposed ? visit(column, row) : visit(row, column);
    }
  }

  // The columns in which a row can have anything but 0.
  Span columns_of(int64_t row) const;

  const Matrix& matrix() const { return matrix_; }
  const detect::Operand& operand() const { return operand_; }
  // Where stored element (0, 0) lies.
  std::byte* data() const { return start_; }
  // It is empty while every element is defined.
  std::vector<Origin>& origins() { return origins_; }
  bool is_defined() const { return origins_.empty(); }
  bool has_defined_result() const { return has_defined_result_; }
  bool has_undefined_result() const { return has_undefined_result_; }

 private:
  int64_t index_of(int64_t row, int64_t column) const {
    if (!matrix_.is_packed) return row + column * matrix_.rows;
    return row + (matrix_.below <= 0 ? column * (column + 1) : column * (2 * matrix_.rows - column - 1)) / 2;
  }
  std::byte* address_of(int64_t row, int64_t column) const {
    return start_ + size_ * (matrix_.is_packed ? index_of(row, column)
                                               : row * matrix_.row_step + column * matrix_.column_step);
  }
  Number stored(int64_t row, int64_t column) const {
    Number value = load(matrix_.type, address_of(row, column));
    if (!origins_.empty()) value.origin = origins_[index_of(row, column)];
    return value;
  }
  void note_result(int64_t row, int64_t column, Origin origin) {
    (origin == 0 ? has_defined_result_ : has_undefined_result_) = true;
    if (origin != 0 && origins_.empty()) origins_.resize(operand_.count());
    if (!origins_.empty()) origins_[index_of(row, column)] = origin;
  }
  Number implied(int64_t row, int64_t column) const;

  const Matrix matrix_;
  detect::Operand operand_;
  int64_t size_;
  std::byte* start_;
  std::vector<Origin> origins_;
  bool is_dense_;
  bool has_defined_result_ = false;
  bool has_undefined_result_ = false;
};

}  // namespace warpcheck::math
