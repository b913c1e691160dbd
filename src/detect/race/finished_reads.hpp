// What each global flag tells its readers about other blocks' reads. It serves
// Exemption::overwrite_after_flag.
#pragma once

#include <atomic>
#include <mutex>

#include "detect/race/spin_lock.hpp"
#include "detect/race/vector_clock.hpp"
#include "detect/race/word_table.hpp"
#include "machine/access.hpp"

namespace warpcheck::detect {

// Here a clock's keys are blocks, and each time is that of a barrier before which the block's reads are done.
// Every method may be called from any thread.
class FinishedReads {
 public:
  void on_store(const machine::Access& store, const VectorClock& known) {
    if (known.empty()) return;
    has_any_ = true;
    for (const int lane : machine::EachLane(store.lanes)) {
      const uint64_t flag = flag_of(store, lane);
      Part& part = part_of(flag);
      const std::lock_guard lock(part.lock);
      part.by_flag[flag].join(known);
    }
  }

  void on_load(const machine::Access& load, VectorClock& known) {
    if (!has_any_) return;
    for (const int lane : machine::EachLane(load.lanes)) {
      const uint64_t flag = flag_of(load, lane);
      Part& part = part_of(flag);
      const std::lock_guard lock(part.lock);
      if (const VectorClock* found = part.by_flag.find(flag)) known.join(*found);
      if (load.pattern == machine::Access::Pattern::uniform) break;
    }
  }

 private:
  // Workers that use different flags seldom wait for each other.
  struct alignas(machine::kCacheLine) Part {
    SpinLock lock;
    WordTable<VectorClock> by_flag;
  };

  Part& part_of(uint64_t flag) { return parts_[flag / 32 % parts_.size()]; }
  static uint64_t flag_of(const machine::Access& access, int lane) {
    return (access.region->address + access.offsets[lane]) / 4;
  }

  std::atomic<bool> has_any_ = false;
  std::array<Part, 16> parts_;
};

}  // namespace warpcheck::detect
