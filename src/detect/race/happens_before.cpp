#include "detect/race/happens_before.hpp"

#include <algorithm>

namespace warpcheck::detect {
namespace {

using machine::EachLane;
using machine::has_lane;
using machine::kAllLanes;
using machine::Ordering;

// A vector clock has entries for whole warps and blocks too. Their keys have these in place of a lane.
constexpr uint32_t kWholeWarp = 32;
constexpr uint32_t kWholeBlock = 33;

uint64_t clock_key(uint64_t warp, uint32_t lane) {
  return (lane == kWholeBlock ? warp / 32 * 32 : warp) * 64 + lane;
}

uint64_t counter_key(uint64_t block, uint32_t counter) { return uint64_t{1} << 62 | block << 20 | counter; }

// A block's start is the completion of a counter of its own.
machine::Completion start_of(uint64_t block) {
  return {block, 2 * machine::Completion::kFirstOfWarpgroups, 1};
}

}  // namespace

bool is_in_clock(const Epoch& epoch, const VectorClock& clock) {
  return !clock.empty() &&
         clock.is_past({clock_key(epoch.warp, epoch.lane), clock_key(epoch.warp, kWholeBlock),
                        clock_key(epoch.warp, kWholeWarp)},
                       epoch.time);
}

bool is_in_clock(const machine::Completion& completion, const VectorClock& clock) {
  return completion.count <= clock.at(counter_key(completion.block, completion.counter));
}

uint32_t HappensBefore::narrow_levels_in(machine::Scope scope) const {
  if (!has_narrow_scopes_) return 0;
  return 1U << kBlock | (scope >= machine::Scope::cluster ? 1U << cluster_level() : 0);
}

void HappensBefore::Clocks::join(const Clocks& other) {
  known.join(other.known);
  for (size_t scope = 0; scope < kLevelCount; ++scope) {
    releasable[scope].join(other.releasable[scope]);
    acquirable[scope].join(other.acquirable[scope]);
  }
}

void HappensBefore::Clocks::clear() {
  known.clear();
  for (size_t scope = 0; scope < kLevelCount; ++scope) {
    releasable[scope].clear();
    acquirable[scope].clear();
  }
}

void HappensBefore::start(uint64_t block, uint32_t warp_count, uint32_t cluster_size,
                          bool has_narrow_scopes) {
  assert(warp_count <= 32);
  block_ = block;
  cluster_size_ = cluster_size;
  has_narrow_scopes_ = has_narrow_scopes;
  floor_ = 0;
  ++era_;
  polls_.clear();
  warps_.resize(warp_count);
  for (WarpState& warp : warps_) {
    warp.time = warp.floor = 0;
    warp.has_partial_syncs = false;
    if (!has_clocks_) continue;
    forget_lanes(warp);
    warp.common = {};
  }
  if (!std::exchange(has_clocks_, false)) return;
  common_ = {};
  barriers_.clear();
}

void HappensBefore::announce_start() {
  const machine::Completion start = start_of(block_);
  has_clocks_ = true;
  common_.known.raise(counter_key(start.block, start.counter), start.count);
  common_.releasable[cluster_level()] = common_.known;
}

void HappensBefore::restore(uint64_t block, uint32_t warp, Floors floors) {
  assert(!has_clocks_);
  block_ = block;
  floor_ = floors.block;
  if (warp >= warps_.size()) warps_.resize(warp + 1);
  warps_[warp].floor = floors.warp;
}

HappensBefore::LaneStates& HappensBefore::lanes_of(WarpState& warp) {
  if (!warp.lanes) warp.lanes = std::make_unique<LaneStates>();
  return *warp.lanes;
}

HappensBefore::Clocks& HappensBefore::clocks_of(WarpState& warp, uint32_t lane) {
  warp.lanes_with_clocks |= machine::lane_bit(static_cast<int>(lane));
  return lanes_of(warp).clocks[lane];
}

[[gnu::flatten]] void HappensBefore::forget_lanes(WarpState& warp) {
  for (const int lane : EachLane(std::exchange(warp.lanes_with_clocks, 0))) {
    warp.lanes->clocks[lane].clear();
    warp.lanes->fenced_at[lane] = {};
  }
}

uint64_t HappensBefore::key_of(uint32_t warp, uint32_t lane) const {
  return clock_key(block_ * 32 + warp, lane);
}

template <class Test>
bool HappensBefore::any_clocks_of(uint32_t warp, uint32_t lane, Test test) const {
  const WarpState& own = warps_[warp];
  return test(common_) || test(own.common) ||
         (has_lane(own.lanes_with_clocks, static_cast<int>(lane)) && test(own.lanes->clocks[lane]));
}

[[gnu::flatten]] bool HappensBefore::is_in_clocks(const Epoch& epoch, uint32_t warp, uint32_t lane) const {
  return any_clocks_of(warp, lane, [&](const Clocks& clocks) { return is_in_clock(epoch, clocks.known); });
}

bool HappensBefore::precedes_next_fence(const Epoch& epoch, uint32_t warp, uint32_t lane) const {
  return any_clocks_of(warp, lane, [&](const Clocks& clocks) {
    return std::ranges::any_of(clocks.acquirable,
                               [&](const VectorClock& clock) { return is_in_clock(epoch, clock); });
  });
}

bool HappensBefore::knows(const machine::Completion& completion, uint32_t warp, uint32_t lane) const {
  return any_clocks_of(warp, lane,
                       [&](const Clocks& clocks) { return is_in_clock(completion, clocks.known); });
}

bool HappensBefore::knows_started(uint64_t block, uint32_t warp, uint32_t lane) const {
  return any_clocks_of(warp, lane, [&](const Clocks& clocks) {
    return is_in_clock(start_of(block), clocks.known) ||
           is_in_clock(start_of(block), clocks.acquirable[kCluster]);
  });
}

VectorClock HappensBefore::known_to_any_thread() const {
  Clocks all = common_;
  for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
    all.join(warps_[warp].common);
    all.join(joined_clocks(warp, kAllLanes));
  }
  for (const VectorClock& clock : all.acquirable) all.known.join(clock);
  return all.known;
}

bool HappensBefore::has_acquired(uint32_t warp, uint32_t lane) const {
  return any_clocks_of(warp, lane, [](const Clocks& clocks) { return !clocks.known.empty(); });
}

bool HappensBefore::follows_poll(uint64_t word_address, uint32_t warp, uint32_t lane, bool must_wait) const {
  for (const int other : EachLane(polls_.warps())) {
    for (const Polls::Poll& poll : polls_.of(other)) {
      if (!poll.covers(word_address)) continue;
      for (const int poller : EachLane(must_wait ? poll.waiting_lanes : poll.lanes)) {
        if (precedes({block_ * 32 + other, static_cast<uint32_t>(poller), poll.time}, warp, lane))
          return true;
      }
    }
  }
  return false;
}

[[gnu::noinline]] VectorClock HappensBefore::known_to_warp(uint32_t warp) const {
  VectorClock clock = common_.known;
  clock.join(warps_[warp].common.known);
  clock.raise(key_of(warp, kWholeBlock), floor_);
  if (warps_[warp].floor > floor_) clock.raise(key_of(warp, kWholeWarp), warps_[warp].floor);
  return clock;
}

// Adds what happens before the lane but not before its whole warp. The lane's own accesses are left out.
void HappensBefore::add_known_to_lane(VectorClock& clock, uint32_t warp, uint32_t lane) const {
  const WarpState& own = warps_[warp];
  if (has_lane(own.lanes_with_clocks, static_cast<int>(lane))) clock.join(own.lanes->clocks[lane].known);
  add_partial_syncs(clock, warp, lane);
}

void HappensBefore::add_partial_syncs(VectorClock& clock, uint32_t warp, uint32_t lane) const {
  const WarpState& own = warps_[warp];
  for (uint32_t other = 0; own.has_partial_syncs && other < machine::kWarpSize; ++other) {
    clock.raise(key_of(warp, other), own.lanes->synced_until[lane][other]);
  }
}

// Joins the clocks that these lanes have beyond their warp's. Barriers share out all of the result, and not
// just `known`, which is Exemption::fence_through_barrier.
HappensBefore::Clocks HappensBefore::joined_clocks(uint32_t warp, Lanes lanes) const {
  const WarpState& own = warps_[warp];
  Clocks all;
  lanes &= own.lanes_with_clocks;
  for (const int lane : EachLane(lanes)) all.join(own.lanes->clocks[lane]);
  for (size_t scope = 0; scope <= std::max(kDevice, cluster_level()) && lanes != 0; ++scope) {
    const auto fenced_at = [&](int lane) { return own.lanes->fenced_at[lane][scope]; };
    const bool are_alike =
        machine::lanes_where(lanes, [&](int lane) { return fenced_at(lane) == fenced_at(0); }) == kAllLanes;
    if (are_alike) all.releasable[scope].raise(key_of(warp, kWholeWarp), fenced_at(0));
    for (const int lane : EachLane(are_alike ? 0 : lanes))
      all.releasable[scope].raise(key_of(warp, lane), fenced_at(lane));
  }
  return all;
}

void HappensBefore::on_lanes_synchronized(uint32_t warp, Lanes lanes, Lanes alive) {
  WarpState& own = warps_[warp];
  tick(own);
  // Exemption::exited_threads: the floor also covers the lanes that are no longer alive.
  if (lanes == alive) {
    own.floor = own.time;
    own.has_partial_syncs = false;
    if (own.lanes_with_clocks != 0) own.common.join(joined_clocks(warp, kAllLanes));
    return forget_lanes(own);
  }
  auto& synced_until = lanes_of(own).synced_until;
  if (!std::exchange(own.has_partial_syncs, true)) synced_until = {};
  machine::PerLane<uint32_t> latest{};
  for (const int lane : EachLane(lanes)) {
    for (int other = 0; other < machine::kWarpSize; ++other)
      latest[other] = std::max(latest[other], synced_until[lane][other]);
  }
  for (const int lane : EachLane(lanes)) latest[lane] = own.time;
  for (const int lane : EachLane(lanes)) synced_until[lane] = latest;
  if ((own.lanes_with_clocks & lanes) == 0) return;
  const Clocks all = joined_clocks(warp, lanes);
  for (const int lane : EachLane(lanes)) clocks_of(own, lane) = all;
}

// Exemption::exited_threads: the floor also covers the threads that exited and so never arrived.
void HappensBefore::on_block_synchronized() {
  ++era_;
  for (const WarpState& warp : warps_) floor_ = std::max(floor_, warp.time + 1);
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    WarpState& warp = warps_[index];
    warp.time = floor_;
    warp.has_partial_syncs = false;
    if (!has_clocks_) continue;
    common_.join(std::exchange(warp.common, {}));
    common_.join(joined_clocks(index, kAllLanes));
    forget_lanes(warp);
  }
}

void HappensBefore::on_arrival(uint32_t barrier, uint32_t warp, Lanes lanes, Lanes alive) {
  has_clocks_ = true;
  barriers_.resize(machine::Barriers::kCount);
  Clocks& arrivals = barriers_[barrier];
  WarpState& own = warps_[warp];
  tick(own);
  arrivals.join(own.common);
  arrivals.join(joined_clocks(warp, lanes));
  if (lanes == alive) return arrivals.known.raise(key_of(warp, kWholeWarp), own.time);
  arrivals.known.raise(key_of(warp, kWholeWarp), own.floor);
  for (const int lane : EachLane(lanes)) {
    add_known_to_lane(arrivals.known, warp, lane);
    arrivals.known.raise(key_of(warp, lane), own.time);
  }
}

void HappensBefore::on_departure(uint32_t barrier, uint32_t warps) {
  assert(has_clocks_ && barrier < barriers_.size() && "some thread has arrived");
  const Clocks arrivals = std::exchange(barriers_[barrier], {});
  for (const int warp : EachLane(warps)) warps_[warp].common.join(arrivals);
}

[[gnu::flatten]] void HappensBefore::on_fence(uint32_t warp, Lanes lanes, machine::Fence fence) {
  const uint32_t levels =
      narrow_levels_in(fence.scope) | (fence.scope >= machine::Scope::device ? 1U << kDevice : 0);
  const uint32_t acquired_levels = fence.acquires ? levels : 0;
  has_clocks_ = true;
  WarpState& own = warps_[warp];
  VectorClock acquired;
  for (const int level : EachLane(acquired_levels)) {
    acquired.join(common_.acquirable[level]);
    acquired.join(own.common.acquirable[level]);
  }
  VectorClock base = known_to_warp(warp);
  base.join(acquired);
  tick(own);
  own.lanes_with_clocks |= lanes;
  LaneStates& states = lanes_of(own);
  if (!acquired.empty()) {
    for (const int lane : EachLane(lanes)) states.clocks[lane].known.join(acquired);
  }
  for (const int level : EachLane(acquired_levels)) {
    for (const int lane : EachLane(lanes))
      states.clocks[lane].known.absorb(states.clocks[lane].acquirable[level]);
  }
  if (!fence.releases) return;
  assert(levels != 0 && "a fence with a narrow scope counts as one");
  const int first_level = machine::first_lane(levels);
  for (const int lane : EachLane(lanes)) {
    VectorClock& releasable = states.clocks[lane].releasable[first_level] = states.clocks[lane].known;
    if (own.has_partial_syncs) add_partial_syncs(releasable, warp, lane);
    releasable.join(base);
    states.fenced_at[lane][first_level] = own.time;
  }
  for (const int level : EachLane(levels & (levels - 1))) {
    for (const int lane : EachLane(lanes)) {
      states.clocks[lane].releasable[level] = states.clocks[lane].releasable[first_level];
      states.fenced_at[lane][level] = own.time;
    }
  }
}

VectorClock HappensBefore::release(uint32_t warp, Lanes lanes) {
  has_clocks_ = true;
  const uint32_t time = tick(warps_[warp]);
  VectorClock clock = known_to_warp(warp);
  if (lanes == kAllLanes) {
    clock.join(joined_clocks(warp, lanes).known);
    clock.raise(key_of(warp, kWholeWarp), time);
    return clock;
  }
  for (const int lane : EachLane(lanes)) {
    add_known_to_lane(clock, warp, lane);
    clock.raise(key_of(warp, lane), time);
  }
  return clock;
}

VectorClock HappensBefore::fenced_for_cluster(uint32_t warp, Lanes lanes) const {
  VectorClock clock = common_.releasable[cluster_level()];
  clock.join(warps_[warp].common.releasable[cluster_level()]);
  clock.join(joined_clocks(warp, lanes).releasable[cluster_level()]);
  return clock;
}

template <class Change>
void HappensBefore::change_clocks(uint32_t warp, Lanes lanes, Lanes alive, Change change) {
  has_clocks_ = true;
  if (lanes == alive) return change(warps_[warp].common);
  for (const int lane : EachLane(lanes)) change(clocks_of(warps_[warp], lane));
}

void HappensBefore::acquire(uint32_t warp, Lanes lanes, Lanes alive, const VectorClock& clock) {
  change_clocks(warp, lanes, alive, [&](Clocks& clocks) { clocks.known.join(clock); });
}

void HappensBefore::on_completion_seen(uint32_t warp, Lanes lanes, Lanes alive,
                                       const machine::Completion& completion, bool acquires) {
  change_clocks(warp, lanes, alive, [&](Clocks& clocks) {
    (acquires ? clocks.known : clocks.acquirable[kBlock])
        .raise(counter_key(completion.block, completion.counter), completion.count);
  });
}

void HappensBefore::on_read(const ReleaseClocks& released, uint32_t warp, uint32_t lane,
                            machine::AccessMode mode) {
  has_clocks_ = true;
  Clocks& clocks = clocks_of(warps_[warp], lane);
  assert(mode.is_strong() && mode.action != machine::Action::write);
  const bool acquires = mode.ordering == Ordering::acquire || mode.ordering == Ordering::acquire_release;
  const auto take = [&](const VectorClock& clock, int level) {
    (acquires ? clocks.known : clocks.acquirable[level]).join(clock);
  };
  if (mode.scope >= machine::Scope::device) take(released.to_device, kDevice);
  for (const int level : EachLane(narrow_levels_in(mode.scope))) {
    if (const VectorClock* near = released.to_block.find(key_at(level))) take(*near, level);
  }
}

void HappensBefore::on_write(ReleaseClocks& released, uint32_t warp, uint32_t lane,
                             machine::AccessMode mode) {
  assert(mode.is_strong() && mode.action != machine::Action::read);
  // An update continues the release sequence, and so does a store by the thread that wrote last. Any other
  // strong store ends it.
  const uint64_t writer = key_of(warp, lane);
  if (mode.action == machine::Action::write && released.last_writer != writer) {
    released.to_device.clear();
    if (!released.to_block.empty()) released.to_block = {};
  }
  released.last_writer = writer;

  WarpState& own = warps_[warp];
  const bool has_own = has_lane(own.lanes_with_clocks, static_cast<int>(lane));
  VectorClock everything;
  uint32_t time = 0;
  if (mode.ordering == Ordering::release || mode.ordering == Ordering::acquire_release) {
    everything = known_to_warp(warp);
    add_known_to_lane(everything, warp, lane);
    time = tick(own);
  }
  // The writer's own entry comes last. The rest often came from this very word, and is then quick to join.
  const auto add_to = [&](VectorClock& clock, int level) {
    clock.join(everything);
    clock.join(common_.releasable[level]);
    clock.join(own.common.releasable[level]);
    if (has_own) clock.join(own.lanes->clocks[lane].releasable[level]);
    clock.raise(writer, std::max(time, has_own ? own.lanes->fenced_at[lane][level] : 0));
  };
  if (mode.scope >= machine::Scope::device) add_to(released.to_device, kDevice);
  for (const int level : EachLane(narrow_levels_in(mode.scope))) {
    VectorClock clock;
    add_to(clock, level);
    if (!clock.empty()) released.to_block.join(key_at(level), clock);
  }
}

}  // namespace warpcheck::detect
