// Follows one block's barriers, fences and strong accesses, and keeps its happens-before order up to date.
#pragma once

#include "detect/race/launch_races.hpp"

namespace warpcheck::detect {

class SyncTracker {
 public:
  SyncTracker(const machine::Block& block, LaunchRaces& launch) : block_(block), launch_(launch) {}

  const HappensBefore& order() const { return order_; }

  void on_start();
  // `start` is the shadow's address for the access's region.
  void on_poll(const machine::Access& access, uint64_t start) { order_.on_poll(access, start); }
  // Acquires from, and releases to, each word that the access touches. `owner` follows the block whose
  // shared memory that is.
  void on_strong_access(const machine::Access& access, SyncTracker& owner);
  void on_fence(const Place& place, machine::Fence fence);
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes);
  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival);
  // Returns true if the whole block waited at the barrier.
  bool on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released);

  void on_product(const machine::Completion& completion);
  void on_completion_seen(const Place& place, const machine::Completion& completion, bool acquires);

  // The device runtime's lock is held.
  void on_child_work(const machine::Warp& warp, size_t number) {
    launch_.records->child_clocks[number] = order_.release(warp.index(), warp.active());
  }

  void on_cluster_arrival(const machine::Warp& warp, Lanes lanes, bool releases);
  void on_cluster_phase();
  // Call this with each block of the cluster.
  void on_cluster_departure(const machine::Warp& warp, Lanes lanes, const SyncTracker& partner) {
    order_.acquire(warp.index(), lanes, warp.alive(), partner.released_to_cluster_);
  }

 private:
  void note_global_read(const machine::Access& access);
  void note_global_acquire();
  HandOvers::Times& hand_over_times();
  void copy_times(std::vector<uint32_t>& times) const;

  const machine::Block& block_;
  LaunchRaces& launch_;
  HappensBefore order_;
  ReleaseTable shared_releases_;
  // For each warp, the products that it has not waited for: their numbers, and what its group did before
  // each.
  std::vector<std::deque<std::pair<uint32_t, VectorClock>>> products_;
  // What the block's threads have brought to the cluster's barrier: so far, and in the phases that are
  // complete.
  VectorClock cluster_arrivals_;
  VectorClock released_to_cluster_;
  HandOvers::Times* hand_over_times_ = nullptr;  // Null until the block needs them.
  bool has_read_global_flag_ = false;
  uint32_t counted_barriers_ = 0;  // A bit for each barrier that is waiting for a stated number of threads.
  uint32_t partial_barriers_ = 0;  // Those for which that number is less than the whole block.
};

}  // namespace warpcheck::detect
