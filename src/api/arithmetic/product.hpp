// The product of two matrices. It is whole before anything is stored, so it can replace a factor.
#pragma once

#include "api/arithmetic/view.hpp"

namespace warpcheck::math {

class Product {
 public:
  Product(const View& left, const View& right);

  Number operator()(int64_t row, int64_t column) const {
    const int64_t at = row + column * height_;
    return {singles_ ? singles_[at] : reals_[at], imaginaries_.empty() ? 0 : imaginaries_[at],
            joined(row_origins_[row], column_origins_[column])};
  }

 private:
  void multiply_band(const View& left, const View& right);
  void multiply_singles(const View& left, const View& right);
  void multiply_doubles(const View& left, const View& right);

  int64_t height_;
  std::unique_ptr<float[]> singles_;  // Either this is set, or the next.
  std::vector<double> reals_;
  std::vector<double> imaginaries_;
  std::vector<Origin> row_origins_;
  std::vector<Origin> column_origins_;
};

}  // namespace warpcheck::math
