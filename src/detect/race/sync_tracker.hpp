// Follows one block's barriers, fences and strong accesses, and keeps its happens-before order up to date.
#pragma once

#include "detect/race/launch_races.hpp"

namespace warpcheck::detect {

class SyncTracker {
 public:
  SyncTracker(const machine::Block& block, LaunchRaces& launch) : block_(block), launch_(launch) {}

  const HappensBefore& order() const { return order_; }

  void on_start();
  // Acquires from, and releases to, each word that the access touches.
  void on_strong_access(const machine::Access& access);
  void on_fence(const Place& place, machine::Scope scope);
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes);
  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival);
  // Returns true if the whole block waited at the barrier.
  bool on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released);

 private:
  const machine::Block& block_;
  LaunchRaces& launch_;
  HappensBefore order_;
  ReleaseTable shared_releases_;
  uint32_t counted_barriers_ = 0;  // A bit for each barrier that is waiting for a stated number of threads.
  uint32_t partial_barriers_ = 0;  // Those for which that number is less than the whole block.
};

}  // namespace warpcheck::detect
