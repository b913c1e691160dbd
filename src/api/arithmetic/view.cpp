#include "api/arithmetic/view.hpp"

namespace warpcheck::math {

View::View(const Matrix& matrix, detect::Operand operand, std::byte* bytes, std::vector<Origin> origins)
    : matrix_(matrix),
      operand_(std::move(operand)),
      size_(operand_.element_size),
      start_(bytes == nullptr ? nullptr : bytes + operand_.first * size_),
      origins_(std::move(origins)),
      is_dense_(matrix.is_dense()) {}

View::Bits View::bits(int64_t row, int64_t column) const {
  Bits element{.origin = origins_.empty() ? 0 : origins_[index_of(row, column)]};
  std::copy_n(address_of(row, column), size_, element.bytes.begin());
  return element;
}

void View::set_bits(int64_t row, int64_t column, const Bits& bits) {
  std::copy_n(bits.bytes.begin(), size_, address_of(row, column));
  note_result(row, column, bits.origin);
}

View::Span View::columns_of(int64_t row) const {
  int64_t left = std::max<int64_t>(matrix_.below, 0);
  int64_t right = std::max<int64_t>(matrix_.above, 0);
  if (matrix_.rest >= Matrix::Rest::symmetric) left = right = std::max(left, right);
  if (matrix_.is_transposed) std::swap(left, right);
  return {std::max<int64_t>(0, row - left), std::min(width(), row + right + 1)};
}

Number View::implied(int64_t row, int64_t column) const {
  using Rest = Matrix::Rest;
  const auto is_stored = [&](int64_t distance) {
    return -matrix_.above <= distance && distance <= matrix_.below;
  };
  if (row == column && matrix_.rest == Rest::zero_with_unit_diagonal) return {1};
  if (is_stored(row - column)) {
    Number value = stored(row, column);
    if (row == column && matrix_.rest == Rest::hermitian) value.im = 0;
    return value;
  }
  if (matrix_.rest < Rest::symmetric || !is_stored(column - row)) return {};
  const Number mirrored = stored(column, row);
  return matrix_.rest == Rest::hermitian ? conjugate(mirrored) : mirrored;
}

}  // namespace warpcheck::math
