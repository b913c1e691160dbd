// The arithmetic of one wgmma, rounded as an H100 or H200 rounds it.
#pragma once

#include "machine/isa/fragment.hpp"

namespace warpcheck::machine::isa {

inline constexpr uint32_t kMostColumns = 256;
inline constexpr uint32_t kRowsOfWarp = 16;

struct WgmmaShape {
  Element a, b, sum;
  uint32_t columns;
  bool saturates;
};

// A row of A or a column of B. It takes 32 bytes, whatever its type.
using Line = std::array<uint32_t, 8>;

// One warp's rows of the result. Each holds the bits of one element.
using Sums = std::array<std::array<uint32_t, kMostColumns>, kRowsOfWarp>;

class WgmmaProduct {
 public:
  // Takes B apart, once for all four warps.
  void set_b(const WgmmaShape& shape, std::span<const Line> columns, bool negates);
  void add_to(Sums& sums, std::span<const Line> rows) const;

  // An infinity that has come from finite terms, or a NaN from terms that are none.
  struct Nonfinite {
    uint32_t row;
    uint32_t column;
    double result;
    double largest_term;
  };
  std::vector<Nonfinite> nonfinite_between(const Sums& before, const Sums& after,
                                           std::span<const Line> rows) const;

  // A matrix with the index of the term first, so that neighbouring lines are computed together. A float is
  // a significand and an exponent, and an integer is held in place of the exponent.
  template <size_t Lines>
  struct Factors {
    alignas(32) std::array<std::array<float, Lines>, 32> significands;
    alignas(32) std::array<std::array<int32_t, Lines>, 32> exponents;
    std::array<bool, Lines> has_nonfinite;
  };

 private:
  WgmmaShape shape_{};
  Factors<kMostColumns> b_;
};

}  // namespace warpcheck::machine::isa
