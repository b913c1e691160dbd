// A block's sixteen barriers. As in hardware, a warp arrives once all of its live threads have arrived.
#pragma once

#include <optional>

#include "machine/warp.hpp"

namespace warpcheck::machine {

class Barriers {
 public:
  static constexpr uint32_t kCount = 16;

  void reset(uint32_t warp_count);
  // Parks the warp's active lanes at the barrier. `votes` holds their predicates if the barrier is a
  // reduction.
  void arrive(Warp& warp, const Op* op, const BarrierArrival& arrival, std::optional<Lanes> votes);
  void on_exit(Warp& warp);

 private:
  struct Barrier {
    std::array<Lanes, 32> gathering{};  // For each warp, the lanes that have arrived so far.
    uint32_t waiting = 0;               // This mask and the next have a bit for each warp.
    uint32_t arrived = 0;
    uint32_t arrivals = 0;
    uint32_t expected_threads = 0;
    bool may_precede_writes = false;  // To shared memory.
    Warp::BarrierVotes votes;
  };

  void gather(Warp& warp, uint32_t id);
  void release_if_complete(Block& block, uint32_t id);

  std::array<Barrier, kCount> barriers_;
  uint32_t in_use_ = 0;  // A bit for each barrier.
  uint32_t live_warps_ = 0;
  uint32_t exited_count_ = 0;
};

}  // namespace warpcheck::machine
