#include "machine/cluster.hpp"

#include <algorithm>

#include "machine/block.hpp"

namespace warpcheck::machine {

bool Cluster::leave(Block& block) {
  if (!std::exchange(members_[block.rank()].has_left, true)) block.notify(&BlockObserver::on_finish);
  return std::ranges::all_of(members_, &Member::has_left);
}

void Cluster::arrive(const Op& op, Warp& warp, bool releases) {
  Member& member = members_[warp.block().rank()];
  if ((member.owing[warp.index()] & warp.active()) != 0)
    warp.block().launch().notify(&Observer::on_misuse, warp.place(op), Misuse::repeated_cluster_arrival, 0U);
  warp.block().notify(&BlockObserver::on_cluster_arrival, warp, warp.active(), releases);
  member.arrived[warp.index()] |= warp.active();
  member.owing[warp.index()] |= warp.active();
  has_arrivals_ = true;
  complete_phase_if_due();
}

const Op* Cluster::wait(const Op* op, Warp& warp) {
  Member& member = members_[warp.block().rank()];
  const Lanes may_pass = member.owing[warp.index()] & ~member.arrived[warp.index()];
  if ((warp.active() & ~may_pass) != 0) {
    warp.park(op, Path::State::at_cluster_barrier);
    return op;
  }
  depart(member, warp, warp.active());
  return op + 1;
}

void Cluster::depart(Member& member, const Warp& warp, Lanes lanes) const {
  member.owing[warp.index()] &= ~lanes;
  member.phases_awaited = phases_;
  member.block->notify(&BlockObserver::on_cluster_departure, warp, lanes);
}

void Cluster::complete_phase_if_due() {
  const auto is_all_there = [](const Member& member) {
    return std::ranges::all_of(member.block->warps(), [&](const Warp& warp) {
      return (warp.alive() & ~member.arrived[warp.index()]) == 0;
    });
  };
  if (!has_arrivals_ || !std::ranges::all_of(members_, is_all_there)) return;
  has_arrivals_ = false;
  ++phases_;
  for (const Member& member : members_) member.block->notify(&BlockObserver::on_cluster_phase);
  for (Member& member : members_) {
    member.arrived = {};
    member.block->note_progress();
    for (uint32_t index = 0; index < member.block->warps().size(); ++index) {
      Warp& warp = member.block->warp(index);
      const Lanes waiting = warp.lanes_in(Path::State::at_cluster_barrier);
      if (waiting == 0) continue;
      depart(member, warp, waiting);
      warp.release(Path::State::at_cluster_barrier, waiting);
    }
  }
}

uint32_t Cluster::phases_after_next_arrival(const Warp& warp, int lane) const {
  return phases_ + (has_lane(members_[warp.block().rank()].arrived[warp.index()], lane) ? 2 : 1);
}

uint32_t Cluster::phases_awaited_by(const Block& block) const {
  return members_[block.rank()].phases_awaited;
}

}  // namespace warpcheck::machine
