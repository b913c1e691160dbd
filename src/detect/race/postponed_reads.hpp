// Reads of shared arrays that nobody has written since the last barrier. They can race only with a write
// that comes before the next one, and mostly none does, so they are set aside unchecked until then.
#pragma once

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

class PostponedReads {
 public:
  // False if the read must be checked now.
  bool postpone(uint32_t array, uint32_t start, const WarpAccess& access,
                const machine::PerLane<uint64_t>& offsets) {
    if ((written_ & bit_of(array)) != 0) return false;
    read_ |= bit_of(array);
    if (count_ == reads_.size()) reads_.emplace_back();
    Read& read = reads_[count_++];
    read.access = access;
    for (int lane = 0; lane < machine::kWarpSize; ++lane) read.positions[lane] = start + offsets[lane];
    return true;
  }

  // True if the reads must be checked before the write is.
  bool note_write(uint32_t array) {
    written_ |= bit_of(array);
    return (read_ & bit_of(array)) != 0;
  }

  bool is_full() const { return count_ == kMostReads; }

  // Hands over each read, with its positions in the block's shared memory.
  template <class Check>
  void take_all(Check check) {
    machine::PerLane<uint64_t> positions;
    for (const Read& read : std::span(reads_).first(std::exchange(count_, 0))) {
      std::ranges::copy(read.positions, positions.begin());
      check(read.access, positions);
    }
    read_ = 0;
  }

  void forget() { count_ = read_ = written_ = 0; }

 private:
  static constexpr size_t kMostReads = 8192;

  struct Read {
    WarpAccess access;
    machine::PerLane<uint32_t> positions;
  };

  static uint64_t bit_of(uint32_t array) { return uint64_t{1} << array % 64; }

  std::vector<Read> reads_;
  size_t count_ = 0;
  uint64_t read_ = 0;  // These have a bit for each array.
  uint64_t written_ = 0;
};

}  // namespace warpcheck::detect
