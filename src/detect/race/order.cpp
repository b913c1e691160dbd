#include "detect/race/order.hpp"

#include <algorithm>

namespace warpcheck::detect {
namespace {

using machine::EachLane;
using machine::has_lane;
using machine::kAllLanes;
using machine::Ordering;

// In a clock's key, these stand in a lane's place.
constexpr uint32_t kWholeWarp = 32;
constexpr uint32_t kWholeBlock = 33;

uint64_t clock_key(uint64_t warp, uint32_t lane) {
  return (lane == kWholeBlock ? warp / 32 * 32 : warp) * 64 + lane;
}

size_t reach_of(machine::Scope scope) { return scope == machine::Scope::block ? 1 : 2; }

}  // namespace

void Order::Knowledge::join(const Knowledge& other) {
  known.join(other.known);
  for (size_t scope = 0; scope < 2; ++scope) {
    fenced[scope].join(other.fenced[scope]);
    observed[scope].join(other.observed[scope]);
  }
}

void Order::start(uint64_t block, uint32_t warp_count) {
  block_ = block;
  floor_ = 0;
  warps_.resize(warp_count);
  for (WarpState& warp : warps_) {
    warp.time = warp.floor = 0;
    warp.has_meetings = false;
    if (!has_clocks_) continue;
    forget_lanes(warp);
    warp.common = {};
  }
  if (!std::exchange(has_clocks_, false)) return;
  common_ = {};
  barriers_.clear();
}

void Order::restore(uint64_t block, uint32_t warp, Floors floors) {
  block_ = block;
  floor_ = floors.block;
  if (warp >= warps_.size()) warps_.resize(warp + 1);
  warps_[warp].floor = floors.warp;
}

Order::LaneStates& Order::lanes_of(WarpState& warp) {
  if (!warp.lanes) warp.lanes = std::make_unique<LaneStates>();
  return *warp.lanes;
}

Order::Knowledge& Order::knowledge_of(WarpState& warp, uint32_t lane) {
  warp.knowing |= machine::lane_bit(static_cast<int>(lane));
  return lanes_of(warp).knowledge[lane];
}

void Order::forget_lanes(WarpState& warp) {
  for (const int lane : EachLane(std::exchange(warp.knowing, 0))) {
    warp.lanes->knowledge[lane] = {};
    warp.lanes->fenced_at[lane] = {};
  }
}

uint64_t Order::key_of(uint32_t warp, uint32_t lane) const { return clock_key(block_ * 32 + warp, lane); }

bool Order::is_in_clocks(const Moment& moment, uint32_t warp, uint32_t lane) const {
  const auto is_in = [&](const Clock& clock) {
    return !clock.empty() &&
           std::ranges::any_of(std::array{kWholeBlock, kWholeWarp, moment.lane}, [&](uint32_t part) {
             return moment.time < clock.at(clock_key(moment.warp, part));
           });
  };
  const WarpState& own = warps_[warp];
  return is_in(common_.known) || is_in(own.common.known) ||
         (has_lane(own.knowing, static_cast<int>(lane)) && is_in(own.lanes->knowledge[lane].known));
}

Clock Order::known_to_warp(uint32_t warp) const {
  Clock clock = common_.known;
  clock.join(warps_[warp].common.known);
  clock.raise(key_of(warp, kWholeBlock), floor_);
  if (warps_[warp].floor > floor_) clock.raise(key_of(warp, kWholeWarp), warps_[warp].floor);
  return clock;
}

// All but the lane's own accesses.
void Order::add_known_to_lane(Clock& clock, uint32_t warp, uint32_t lane) const {
  const WarpState& own = warps_[warp];
  if (has_lane(own.knowing, static_cast<int>(lane))) clock.join(own.lanes->knowledge[lane].known);
  for (uint32_t other = 0; own.has_meetings && other < machine::kWarpSize; ++other) {
    clock.raise(key_of(warp, other), own.lanes->meetings[lane][other]);
  }
}

// What these lanes have beyond what their warp has.
Order::Knowledge Order::gathered(uint32_t warp, Lanes lanes) const {
  const WarpState& own = warps_[warp];
  Knowledge all;
  lanes &= own.knowing;
  for (const int lane : EachLane(lanes)) all.join(own.lanes->knowledge[lane]);
  for (size_t scope = 0; scope < 2 && lanes != 0; ++scope) {
    const auto fenced_at = [&](int lane) { return own.lanes->fenced_at[lane][scope]; };
    const bool are_alike =
        machine::lanes_where(lanes, [&](int lane) { return fenced_at(lane) == fenced_at(0); }) == kAllLanes;
    if (are_alike) all.fenced[scope].raise(key_of(warp, kWholeWarp), fenced_at(0));
    for (const int lane : EachLane(are_alike ? 0 : lanes))
      all.fenced[scope].raise(key_of(warp, lane), fenced_at(lane));
  }
  return all;
}

void Order::on_lanes_synchronized(uint32_t warp, Lanes lanes, Lanes alive) {
  WarpState& own = warps_[warp];
  ++own.time;
  if (lanes == alive) {
    own.floor = own.time;
    own.has_meetings = false;
    if (own.knowing != 0) own.common.join(gathered(warp, kAllLanes));
    return forget_lanes(own);
  }
  auto& meetings = lanes_of(own).meetings;
  if (!std::exchange(own.has_meetings, true)) meetings = {};
  machine::PerLane<uint32_t> latest{};
  for (const int lane : EachLane(lanes)) {
    for (int other = 0; other < machine::kWarpSize; ++other)
      latest[other] = std::max(latest[other], meetings[lane][other]);
  }
  for (const int lane : EachLane(lanes)) latest[lane] = own.time;
  for (const int lane : EachLane(lanes)) meetings[lane] = latest;
  if ((own.knowing & lanes) == 0) return;
  const Knowledge all = gathered(warp, lanes);
  for (const int lane : EachLane(lanes)) knowledge_of(own, lane) = all;
}

void Order::on_block_synchronized() {
  for (const WarpState& warp : warps_) floor_ = std::max(floor_, warp.time + 1);
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    WarpState& warp = warps_[index];
    warp.time = floor_;
    warp.has_meetings = false;
    if (!has_clocks_) continue;
    common_.join(std::exchange(warp.common, {}));
    common_.join(gathered(index, kAllLanes));
    forget_lanes(warp);
  }
}

void Order::on_arrival(uint32_t barrier, uint32_t warp, Lanes lanes, Lanes alive) {
  has_clocks_ = true;
  barriers_.resize(machine::Barriers::kCount);
  Knowledge& brought = barriers_[barrier];
  WarpState& own = warps_[warp];
  ++own.time;
  brought.join(own.common);
  brought.join(gathered(warp, lanes));
  if (lanes == alive) return brought.known.raise(key_of(warp, kWholeWarp), own.time);
  brought.known.raise(key_of(warp, kWholeWarp), own.floor);
  for (const int lane : EachLane(lanes)) {
    add_known_to_lane(brought.known, warp, lane);
    brought.known.raise(key_of(warp, lane), own.time);
  }
}

void Order::on_release(uint32_t barrier, uint32_t warps) {
  const Knowledge brought = std::exchange(barriers_[barrier], {});
  for (const int warp : EachLane(warps)) warps_[warp].common.join(brought);
}

void Order::on_fence(uint32_t warp, Lanes lanes, machine::Scope scope) {
  has_clocks_ = true;
  WarpState& own = warps_[warp];
  Clock acquired;
  for (size_t reach = 0; reach < reach_of(scope); ++reach) {
    acquired.join(common_.observed[reach]);
    acquired.join(own.common.observed[reach]);
  }
  Clock base = known_to_warp(warp);
  base.join(acquired);
  ++own.time;
  for (const int lane : EachLane(lanes)) {
    Knowledge& knowledge = knowledge_of(own, lane);
    knowledge.known.join(acquired);
    for (size_t reach = 0; reach < reach_of(scope); ++reach)
      knowledge.known.join(std::exchange(knowledge.observed[reach], {}));
    Clock fenced = base;
    add_known_to_lane(fenced, warp, lane);
    for (size_t reach = 0; reach < reach_of(scope); ++reach) {
      knowledge.fenced[reach] = fenced;
      own.lanes->fenced_at[lane][reach] = own.time;
    }
  }
}

void Order::on_read(const Released& released, uint32_t warp, uint32_t lane, machine::AccessMode mode) {
  has_clocks_ = true;
  Knowledge& knowledge = knowledge_of(warps_[warp], lane);
  const bool acquires = mode.ordering == Ordering::acquire || mode.ordering == Ordering::acquire_release;
  if (const auto near = released.to_block.find(block_); near != released.to_block.end()) {
    (acquires ? knowledge.known : knowledge.observed[0]).join(near->second);
  }
  if (mode.scope != machine::Scope::block)
    (acquires ? knowledge.known : knowledge.observed[1]).join(released.to_device);
}

void Order::on_write(Released& released, uint32_t warp, uint32_t lane, machine::AccessMode mode) {
  // Updates carry on what an earlier write released, and so do its own thread's stores.
  const uint64_t writer = key_of(warp, lane);
  if (mode.action == machine::Action::write && released.last_writer != writer) released = {};
  released.last_writer = writer;

  WarpState& own = warps_[warp];
  Clock everything;
  if (mode.ordering == Ordering::release || mode.ordering == Ordering::acquire_release) {
    everything = known_to_warp(warp);
    add_known_to_lane(everything, warp, lane);
    everything.raise(writer, ++own.time);
  }
  for (size_t reach = 0; reach < reach_of(mode.scope); ++reach) {
    Clock clock = everything;
    clock.join(common_.fenced[reach]);
    clock.join(own.common.fenced[reach]);
    if (has_lane(own.knowing, static_cast<int>(lane))) {
      clock.join(own.lanes->knowledge[lane].fenced[reach]);
      clock.raise(writer, own.lanes->fenced_at[lane][reach]);
    }
    if (!clock.empty()) (reach == 0 ? released.to_block[block_] : released.to_device).join(clock);
  }
}

}  // namespace warpcheck::detect
