#include "machine/barriers.hpp"

#include <cassert>

#include "machine/block.hpp"

namespace warpcheck::machine {

void Barriers::reset(uint32_t warp_count) {
  for (const int id : EachLane(std::exchange(in_use_, 0))) barriers_[id] = {};
  live_warps_ = UINT32_MAX >> (32 - warp_count);
  exited_count_ = 0;
}

[[gnu::flatten]] void Barriers::arrive(Warp& warp, const Op* op, const BarrierArrival& arrival,
                                       std::optional<Lanes> votes) {
  warp.block().notify(&BlockObserver::on_barrier_arrival, warp.place(*op), arrival);
  assert(arrival.id < kCount);
  Barrier& barrier = barriers_[arrival.id];
  assert((barrier.gathering[warp.index()] & warp.active()) == 0 && "a lane arrives only once");
  in_use_ |= 1U << arrival.id;
  barrier.expected_threads = arrival.expected_threads;
  barrier.may_precede_writes |= !arrival.precedes_only_reads;
  barrier.gathering[warp.index()] |= warp.active();
  barrier.waiting |= arrival.waits ? 1U << warp.index() : 0;
  if (votes) {
    barrier.votes.yes += std::popcount(*votes & warp.active());
    barrier.votes.all += std::popcount(warp.active());
  }
  warp.park(op, Path::State::at_barrier);
  gather(warp, arrival.id);
  release_if_complete(warp.block(), arrival.id);
}

void Barriers::on_exit(Warp& warp) {
  if (warp.alive() == 0) {
    live_warps_ &= ~(1U << warp.index());
    ++exited_count_;
  }
  for (const int id : EachLane(in_use_)) {
    gather(warp, id);
    release_if_complete(warp.block(), id);
  }
}

void Barriers::gather(Warp& warp, uint32_t id) {
  Barrier& barrier = barriers_[id];
  if (warp.alive() == 0 || barrier.gathering[warp.index()] != warp.alive()) return;
  barrier.gathering[warp.index()] = 0;
  barrier.arrived |= 1U << warp.index();
  ++barrier.arrivals;
  if ((barrier.waiting >> warp.index() & 1) == 0) warp.release(Path::State::at_barrier, kAllLanes);
}

void Barriers::release_if_complete(Block& block, uint32_t id) {
  Barrier& barrier = barriers_[id];
  const uint32_t expected = barrier.expected_threads;
  const bool has_enough = expected != 0 && barrier.arrivals * kWarpSize >= expected;
  const bool lacks_only_exited =
      (live_warps_ & ~barrier.arrived) == 0 && (barrier.arrivals + exited_count_) * kWarpSize >= expected;
  if (barrier.arrivals == 0 || (!has_enough && !lacks_only_exited)) return;

  const uint32_t released = barrier.arrived & barrier.waiting;
  block.notify(&BlockObserver::on_barrier_release, id, barrier.arrived, released);
  block.set_only_reads_shared(!std::exchange(barrier.may_precede_writes, false));
  for (const int index : EachLane(released)) {
    block.warp(index).barrier_votes = barrier.votes;
    block.warp(index).release(Path::State::at_barrier, kAllLanes);
  }
  barrier.waiting &= ~released;
  barrier.arrived = barrier.arrivals = 0;
  barrier.votes = {};
}

}  // namespace warpcheck::machine
