// Happens-before, as the threads of one block know it. Each warp has a time, which moves on whenever it
// synchronises. Barriers of a whole block or warp only raise a floor; clocks are left for everything else.
#pragma once

#include <unordered_map>

#include "detect/race/clock.hpp"
#include "machine/access.hpp"

namespace warpcheck::detect {

// When a thread did something. Warps are numbered through the grid, 32 to a block.
struct Moment {
  uint64_t warp = 0;
  uint32_t lane = 0;
  uint32_t time = 0;

  uint64_t block() const { return warp / 32; }
};

// What the strong writes to one address have released.
struct Released {
  Clock to_device;
  std::unordered_map<uint64_t, Clock> to_block;
  uint64_t last_writer = 0;
};

class Order {
 public:
  using Lanes = machine::Lanes;

  struct Floors {
    uint32_t block = 0;
    uint32_t warp = 0;
  };

  void start(uint64_t block, uint32_t warp_count);

  // Whether its floors are all that a warp knows. If so, another Order can be given just that knowledge.
  bool has_only_floors(uint32_t warp) const { return !has_clocks_ && !warps_[warp].has_meetings; }
  Floors floors_of(uint32_t warp) const { return {floor_, warps_[warp].floor}; }
  void restore(uint64_t block, uint32_t warp, Floors floors);

  uint32_t time_of(uint32_t warp) const { return warps_[warp].time; }
  // All that the block, or a warp, did before its floor is known to all of it.
  uint32_t block_floor() const { return floor_; }
  uint32_t floor_of(uint32_t warp) const { return warps_[warp].floor; }
  // Whether each lane knows as much of other threads as the next.
  bool are_lanes_alike(uint32_t warp) const {
    return !warps_[warp].has_meetings && warps_[warp].knowing == 0;
  }
  // Whether the moment happened before all that this lane does now.
  bool precedes(const Moment& moment, uint32_t warp, uint32_t lane) const {
    if (moment.block() == block_) {
      if (moment.time < floor_) return true;
      const WarpState& own = warps_[warp];
      if (moment.warp % 32 == warp &&
          (moment.lane == lane || moment.time < own.floor ||
           (own.has_meetings && moment.time < own.lanes->meetings[lane][moment.lane]))) {
        return true;
      }
    }
    return has_clocks_ && is_in_clocks(moment, warp, lane);
  }

  void on_lanes_synchronized(uint32_t warp, Lanes lanes, Lanes alive);
  void on_block_synchronized();
  // For barriers of part of a block.
  void on_arrival(uint32_t barrier, uint32_t warp, Lanes lanes, Lanes alive);
  void on_release(uint32_t barrier, uint32_t warps);

  void on_fence(uint32_t warp, Lanes lanes, machine::Scope scope);
  // For a strong access. An update reads and then writes.
  void on_read(const Released& released, uint32_t warp, uint32_t lane, machine::AccessMode mode);
  void on_write(Released& released, uint32_t warp, uint32_t lane, machine::AccessMode mode);
  bool has_anything_to_release() const { return has_clocks_; }

 private:
  // These arrays have an entry for block scope, and one for anything wider.
  struct Knowledge {
    Clock known;
    std::array<Clock, 2> fenced;    // What a strong write would release.
    std::array<Clock, 2> observed;  // What a fence would acquire.

    void join(const Knowledge& other);
  };

  struct LaneStates {
    machine::PerLane<machine::PerLane<uint32_t>>
        meetings;  // Each lane knows each other's accesses before this time.
    machine::PerLane<Knowledge> knowledge;
    machine::PerLane<std::array<uint32_t, 2>>
        fenced_at;  // A lane's own entry of `fenced`, which most never need.
  };

  struct WarpState {
    uint32_t time = 0;
    uint32_t floor = 0;
    bool has_meetings = false;
    Lanes knowing = 0;  // The lanes with knowledge of their own.
    Knowledge common;
    std::unique_ptr<LaneStates> lanes;
  };

  static LaneStates& lanes_of(WarpState& warp);
  static Knowledge& knowledge_of(WarpState& warp, uint32_t lane);
  static void forget_lanes(WarpState& warp);
  uint64_t key_of(uint32_t warp, uint32_t lane) const;
  bool is_in_clocks(const Moment& moment, uint32_t warp, uint32_t lane) const;
  Clock known_to_warp(uint32_t warp) const;
  void add_known_to_lane(Clock& clock, uint32_t warp, uint32_t lane) const;
  Knowledge gathered(uint32_t warp, Lanes lanes) const;

  uint64_t block_ = 0;
  uint32_t floor_ = 0;
  bool has_clocks_ = false;
  Knowledge common_;
  std::vector<WarpState> warps_;
  std::vector<Knowledge> barriers_;
};

}  // namespace warpcheck::detect
