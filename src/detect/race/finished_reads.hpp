// What each global flag tells its readers about other blocks' reads. It serves
// Exemption::overwrite_after_flag.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "detect/race/vector_clock.hpp"
#include "machine/access.hpp"

namespace warpcheck::detect {

// Here a clock's keys are blocks, and each time is that of a barrier before which the block's reads are done.
// Every method may be called from any thread.
class FinishedReads {
 public:
  void on_store(const machine::Access& store, const VectorClock& known) {
    if (known.empty()) return;
    const std::lock_guard lock(mutex_);
    has_any_ = true;
    for (const int lane : machine::EachLane(store.lanes)) by_flag_[flag_of(store, lane)].join(known);
  }

  void on_load(const machine::Access& load, VectorClock& known) {
    if (!has_any_) return;
    const std::lock_guard lock(mutex_);
    for (const int lane : machine::EachLane(load.lanes)) {
      if (const auto found = by_flag_.find(flag_of(load, lane)); found != by_flag_.end())
        known.join(found->second);
      if (load.pattern == machine::Access::Pattern::uniform) break;
    }
  }

 private:
  static uint64_t flag_of(const machine::Access& access, int lane) {
    return (access.region->address + access.offsets[lane]) / 4;
  }

  std::atomic<bool> has_any_ = false;
  std::mutex mutex_;
  std::unordered_map<uint64_t, VectorClock> by_flag_;
};

}  // namespace warpcheck::detect
