// The happens-before order, as the threads of one block see it.
//
// Each warp has a time, which advances whenever the warp synchronises. A barrier of a whole block or warp
// only raises a floor: the time before which all that the block or warp did is ordered for all its threads.
// Vector clocks cost more, and are used only for named barriers, fences, releases and acquires.
#pragma once

#include <cassert>
#include <unordered_map>

#include "detect/race/polls.hpp"
#include "detect/race/vector_clock.hpp"
#include "machine/access.hpp"

namespace warpcheck::detect {

// A thread, and the time at which it did something. Warps are numbered through the grid, 32 to a block.
struct Epoch {
  uint64_t warp = 0;
  uint32_t lane = 0;
  uint32_t time = 0;

  uint64_t block() const { return warp / 32; }
};

// A clock for each of some blocks. Most words are written by one block alone, which needs no table.
class BlockClocks {
 public:
  bool empty() const { return first_.empty(); }
  // Null if the block has none.
  const VectorClock* find(uint64_t block) const {
    if (block == first_block_) return &first_;
    if (others_ == nullptr) return nullptr;
    const auto found = others_->find(block);
    return found != others_->end() ? &found->second : nullptr;
  }
  void join(uint64_t block, const VectorClock& clock) {
    if (empty()) first_block_ = block;
    if (block == first_block_) return first_.join(clock);
    if (others_ == nullptr) others_ = std::make_unique<std::unordered_map<uint64_t, VectorClock>>();
    (*others_)[block].join(clock);
  }

 private:
  uint64_t first_block_ = 0;
  VectorClock first_;
  std::unique_ptr<std::unordered_map<uint64_t, VectorClock>> others_;
};

// What the strong writes to one word have released: to the whole device, and to each writer's own block
// and cluster.
struct ReleaseClocks {
  bool empty() const { return to_device.empty() && to_block.empty(); }

  VectorClock to_device;
  BlockClocks to_block;  // A cluster has the complement of its number.
  uint64_t last_writer = 0;
  // These two spare looking in the launch's HandOverFlags, where the word is then known to be.
  bool is_polled = false;
  bool is_released = false;
};

bool is_in_clock(const Epoch& epoch, const VectorClock& clock);
// A clock also has an entry for each counter that asynchronous operations end with.
bool is_in_clock(const machine::Completion& completion, const VectorClock& clock);

class HappensBefore {
 public:
  using Lanes = machine::Lanes;

  struct Floors {
    uint32_t block = 0;
    uint32_t warp = 0;
  };

  // Without narrow scopes, whatever acquires does so for the whole device, and nothing need be released to
  // less.
  void start(uint64_t block, uint32_t warp_count, uint32_t cluster_size, bool has_narrow_scopes);
  // Lets the threads that learn of anything from this block know that it has started.
  void announce_start();

  Floors floors_of(uint32_t warp) const { return {floor_, warps_[warp].floor}; }
  // Makes the order of a warp that has only these floors.
  void restore(uint64_t block, uint32_t warp, Floors floors);

  uint32_t time_of(uint32_t warp) const { return warps_[warp].time; }
  // An era ends whenever the time of any warp changes.
  uint64_t era() const { return era_; }
  // Whether the same accesses of other threads happen before every lane of the warp.
  bool are_lanes_alike(uint32_t warp) const {
    return !warps_[warp].has_partial_syncs && warps_[warp].lanes_with_clocks == 0;
  }
  // Whether the epoch happens before what this lane does now.
  bool precedes(const Epoch& epoch, uint32_t warp, uint32_t lane) const {
    assert(warp < warps_.size() && lane < machine::kWarpSize && epoch.lane < machine::kWarpSize);
    if (epoch.block() == block_) {
      if (epoch.time < floor_) return true;
      const WarpState& own = warps_[warp];
      if (epoch.warp % 32 == warp &&
          (epoch.lane == lane || epoch.time < own.floor ||
           (own.has_partial_syncs && epoch.time < own.lanes->synced_until[lane][epoch.lane]))) {
        return true;
      }
    }
    return has_clocks_ && is_in_clocks(epoch, warp, lane);
  }

  bool knows(const machine::Completion& completion, uint32_t warp, uint32_t lane) const;
  bool knows_started(uint64_t block, uint32_t warp, uint32_t lane) const;
  // All that some thread of the block has acquired, or has seen with a relaxed read.
  VectorClock known_to_any_thread() const;
  // Whether the epoch would happen before the lane if the lane fenced now.
  bool precedes_next_fence(const Epoch& epoch, uint32_t warp, uint32_t lane) const;
  // Whether the lane is ordered after anything by more than barriers of its whole block or warp.
  bool has_acquired(uint32_t warp, uint32_t lane) const;
  // A quick guess at whether the lanes have each acquired something of their own, as from a lock.
  bool seem_to_have_acquired(uint32_t warp, Lanes lanes) const {
    const WarpState& own = warps_[warp];
    return lanes != 0 && (lanes & ~own.lanes_with_clocks) == 0 &&
           !own.lanes->clocks[machine::first_lane(lanes)].known.empty();
  }
  // Whether a strong read of the word happens before the lane. `must_wait` leaves out those whose value
  // nobody can have been waiting on.
  bool follows_poll(uint64_t word_address, uint32_t warp, uint32_t lane, bool must_wait) const;

  void on_poll(const machine::Access& access, uint64_t start) {
    polls_.add(access, start, time_of(access.warp.index()));
  }
  // Tells the warp's later accesses from its earlier ones, and orders nothing.
  void advance(uint32_t warp) { tick(warps_[warp]); }
  void on_lanes_synchronized(uint32_t warp, Lanes lanes, Lanes alive);
  void on_block_synchronized();
  // These two are for a barrier with a thread count, which may take only part of the block.
  void on_arrival(uint32_t barrier, uint32_t warp, Lanes lanes, Lanes alive);
  void on_departure(uint32_t barrier, uint32_t warps);

  void on_fence(uint32_t warp, Lanes lanes, machine::Fence fence);
  // These three are for synchronisation whose clocks the caller keeps. They give what the lanes release, and
  // what their fences let a relaxed operation release to the cluster.
  VectorClock release(uint32_t warp, Lanes lanes);
  VectorClock fenced_for_cluster(uint32_t warp, Lanes lanes) const;
  void acquire(uint32_t warp, Lanes lanes, Lanes alive, const VectorClock& clock);
  void on_completion_seen(uint32_t warp, Lanes lanes, Lanes alive, const machine::Completion& completion,
                          bool acquires);
  // These two are for strong accesses. An atomic update is a read and then a write.
  void on_read(const ReleaseClocks& released, uint32_t warp, uint32_t lane, machine::AccessMode mode);
  void on_write(ReleaseClocks& released, uint32_t warp, uint32_t lane, machine::AccessMode mode);
  bool has_anything_to_release() const { return has_clocks_; }

 private:
  enum Level : uint8_t { kBlock, kDevice, kCluster, kLevelCount };

  // The vector clocks of a lane, a warp or the block. A lane's full view is the join of all three. Each array
  // has a level for each scope. That of the cluster is used only where clusters have several blocks.
  struct Clocks {
    VectorClock known;                                // What happens before the thread's next access.
    std::array<VectorClock, kLevelCount> releasable;  // What earlier fences let a strong write release.
    std::array<VectorClock, kLevelCount> acquirable;  // What earlier strong reads let a fence acquire.

    void join(const Clocks& other);
    void clear();
  };

  struct LaneStates {
    // After a __syncwarp of some lanes, what lane B did before `synced_until[A][B]` happens before lane A.
    machine::PerLane<machine::PerLane<uint32_t>> synced_until;
    machine::PerLane<Clocks> clocks;
    // The lane's own entry in `releasable`. It is kept apart so that the lanes can share the rest of that
    // clock.
    machine::PerLane<std::array<uint32_t, kLevelCount>> fenced_at;
  };

  struct WarpState {
    uint32_t time = 0;
    uint32_t floor = 0;
    bool has_partial_syncs = false;  // Whether `synced_until` is in use.
    Lanes lanes_with_clocks = 0;     // The lanes that have clocks beyond the warp's.
    Clocks common;
    std::unique_ptr<LaneStates> lanes;
  };

  uint32_t tick(WarpState& warp) {
    ++era_;
    return ++warp.time;
  }
  static LaneStates& lanes_of(WarpState& warp);
  static Clocks& clocks_of(WarpState& warp, uint32_t lane);
  static void forget_lanes(WarpState& warp);
  // A bit for each level below the device's that the scope includes, and that is in use.
  uint32_t narrow_levels_in(machine::Scope scope) const;
  Level cluster_level() const { return cluster_size_ > 1 ? kCluster : kBlock; }
  uint64_t key_at(size_t level) const { return level == kCluster ? ~(block_ / cluster_size_) : block_; }
  template <class Change>
  void change_clocks(uint32_t warp, Lanes lanes, Lanes alive, Change change);
  uint64_t key_of(uint32_t warp, uint32_t lane) const;
  template <class Test>
  bool any_clocks_of(uint32_t warp, uint32_t lane, Test test) const;
  bool is_in_clocks(const Epoch& epoch, uint32_t warp, uint32_t lane) const;
  VectorClock known_to_warp(uint32_t warp) const;
  void add_known_to_lane(VectorClock& clock, uint32_t warp, uint32_t lane) const;
  void add_partial_syncs(VectorClock& clock, uint32_t warp, uint32_t lane) const;
  Clocks joined_clocks(uint32_t warp, Lanes lanes) const;

  uint64_t block_ = 0;
  uint64_t era_ = 0;
  uint32_t cluster_size_ = 1;
  uint32_t floor_ = 0;
  bool has_clocks_ = false;
  bool has_narrow_scopes_ = false;
  Clocks common_;
  std::vector<WarpState> warps_;
  std::vector<Clocks> barriers_;  // What the threads that have arrived at each barrier bring to it.
  Polls polls_;
};

}  // namespace warpcheck::detect
