// The habits of a block's ops, and when to form or drop one. habit.hpp says what a habit is.
#pragma once

#include <memory>
#include <vector>

#include "machine/code.hpp"

namespace warpcheck::machine {

struct Access;
class Habit;
struct Reach;

class Habits {
 public:
  // An op gets a habit after `patience` accesses. With 0, none ever does.
  Habits(size_t op_count, uint32_t patience);
  Habits(const Habits&) = delete;
  Habits& operator=(const Habits&) = delete;
  ~Habits();

  // It may be null, or that of another op.
  Habit* of(const Op& op) { return entry_of(op).habit; }
  // Call this after a whole warp's weak access that no habit took, and that lay within the reach.
  void note_miss(const Op& op, const Access& access, const Reach& reach) {
    if (Entry& entry = entry_of(op); ++entry.misses == entry.review_at) review(entry, access, reach);
  }
  void forget();

 private:
  struct Entry {
    Habit* habit;
    uint32_t misses;
    uint16_t review_at;
    uint16_t patience;
  };

  Entry& entry_of(const Op& op) { return entries_[reinterpret_cast<uintptr_t>(&op) / sizeof(Op) & mask_]; }
  [[gnu::noinline]] void review(Entry& entry, const Access& access, const Reach& reach);

  const Entry fresh_;
  std::vector<Entry> entries_;
  const size_t mask_;
  std::vector<std::unique_ptr<Habit>> owned_;  // By entry, once there is any.
};

}  // namespace warpcheck::machine
