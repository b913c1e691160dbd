// Postpones the reads of shared arrays that nobody has written since the last barrier. Such a read can race
// only with a write that comes before the next barrier. Usually none does, and the read is never checked at
// all.
#pragma once

#include "detect/race/read_log.hpp"

namespace warpcheck::detect {

class PostponedReads {
 public:
  explicit PostponedReads(PlaneSource& source) : source_(source) {}

  // Returns false if the read has to be checked now.
  bool postpone(uint32_t array, const machine::Access& access, const WarpAccess& checked) {
    if ((written_ & bit_of(array)) != 0) return false;
    read_ |= bit_of(array);
    if (log_.is_slab_full()) log_.add_slab(source_);
    log_.append(access, checked, access.region->position, {});
    return true;
  }

  // Returns true if the postponed reads have to be recorded before this write is checked.
  bool note_write(uint32_t array) {
    written_ |= bit_of(array);
    return (read_ & bit_of(array)) != 0;
  }

  bool is_full() const { return log_.slab_count() > kMostSlabs; }

  // Hands over each read and empties the log. A read's offsets are positions in the block's shared memory.
  template <class Check>
  void take_all(Check check) {
    log_.drain(source_, check);
    read_ = 0;
  }

  void forget() {
    log_.forget();
    read_ = written_ = 0;
  }

 private:
  static constexpr size_t kMostSlabs = 80;

  static uint64_t bit_of(uint32_t array) { return uint64_t{1} << array % 64; }

  PlaneSource& source_;
  ReadLog log_;
  uint64_t read_ =
      0;  // These two have a bit for each array. Arrays that share a bit are only postponed less.
  uint64_t written_ = 0;
};

}  // namespace warpcheck::detect
