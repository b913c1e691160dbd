// The blocks that run together as one cluster, and the barrier that they share. One worker runs them all, and
// none is reused until all have ended, so a late access to a block that has left still finds its memory.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

class Cluster {
 public:
  // Blocks join in the order of their ranks.
  void join(Block& block) { members_.push_back({&block}); }
  uint32_t size() const { return members_.size(); }
  Block& block(uint32_t rank) const { return *members_[rank].block; }

  // Every thread of the block has exited. Returns whether that is so of all the blocks.
  bool leave(Block& block);

  // These two are for the warp's active lanes.
  void arrive(const Op& op, Warp& warp, bool releases);
  const Op* wait(const Op* op, Warp& warp);
  // Threads that have exited count as arrived.
  void complete_phase_if_due();

  // How many of the barrier's phases will be complete once one has counted the lane's next arrival.
  uint32_t phases_after_next_arrival(const Warp& warp, int lane) const;
  // The most phases that any thread of the block has seen complete.
  uint32_t phases_awaited_by(const Block& block) const;

 private:
  struct Member {
    Block* block;
    std::array<Lanes, 32> arrived{};  // In the current phase. This and the next are by warp.
    std::array<Lanes, 32> owing{};    // The lanes that have arrived, and have not waited since.
    uint32_t phases_awaited = 0;
    bool has_left = false;
  };

  void depart(Member& member, const Warp& warp, Lanes lanes) const;

  std::vector<Member> members_;
  uint32_t phases_ = 0;
  bool has_arrivals_ = false;
};

}  // namespace warpcheck::machine
