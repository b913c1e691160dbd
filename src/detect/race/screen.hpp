// A cheap test that no two accesses to a shared array conflict, between two barriers of the whole block. It
// keeps only who has touched each part of the array and how, so it cannot describe a race. It knows only the
// barriers of whole warps, so it also fails on some code that is correct.
#pragma once

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

class Screen {
 public:
  // Whether a write commutes with the others of which this is true.
  static bool is_atomic(const WarpAccess& write) {
    return write.record.strength() >= Strength::block && !write.is_volatile_store;
  }

  // Forgets all accesses.
  void restart();
  // An access must cover whole cells.
  bool fits(uint32_t alignment) const { return !cells_.empty() && alignment >= 1U << cell_bits_; }
  // Makes the cells small enough for such accesses, and forgets all accesses.
  void refine(uint64_t array_size, uint32_t alignment);

  // Adds the access, which is made at this time. Returns false if it may conflict with another.
  bool passes(const WarpAccess& access, const machine::Offsets& offsets, uint32_t time,
              HappensBefore::Floors floors);

 private:
  std::vector<int32_t> cells_;
  int cell_bits_ = 2;  // A cell covers a word, a half or a byte.
  // Each cell is stamped when it is touched, and those with a stamp before the first are stale.
  int32_t first_stamp_ = 1;
  int32_t last_stamp_ = 0;
};

}  // namespace warpcheck::detect
