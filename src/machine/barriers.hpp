// A block's sixteen barriers. As in hardware, a warp arrives when all of its threads that are left have.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

class Barriers {
 public:
  static constexpr uint32_t kCount = 16;

  void reset(uint32_t warp_count);
  // Parks the warp's active lanes. The votes are those of a reduction.
  void arrive(Warp& warp, const Op* op, const BarrierArrival& arrival, Lanes votes);
  void on_exit(Warp& warp);

 private:
  struct Barrier {
    std::array<Lanes, 32> gathering{};  // By warp.
    uint32_t wishing_to_wait = 0;       // These masks have a bit for each warp.
    uint32_t arrived = 0;
    uint32_t arrivals = 0;
    uint32_t expected_threads = 0;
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
