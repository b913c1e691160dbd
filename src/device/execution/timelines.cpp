#include "device/execution/timelines.hpp"

#include <cassert>

namespace warpcheck::device {

void Timelines::place(Operation& operation, std::span<const OperationPtr> predecessors) {
  auto& [epoch, clock] = operation.position;
  epoch.timeline = choose_timeline(predecessors);
  epoch.count = ++lengths_[epoch.timeline];
  for (const OperationPtr& predecessor : predecessors) {
    if (predecessor != nullptr && !is_seen(*predecessor)) clock.join(predecessor->position.clock, epoch);
  }
  clock.join(host_clock_, epoch);
  assert(epoch.count == 1 || clock.includes({epoch.timeline, epoch.count - 1}));
  clock.add(epoch);
  operation.among_unfinished = unfinished_.insert(unfinished_.end(), host_clock_);
}

// An operation may continue any timeline whose last operation happens before it. Trying them all would take
// too long with many streams, so after its predecessors' own, only a few are tried, in rotation.
uint64_t Timelines::choose_timeline(std::span<const OperationPtr> predecessors) {
  constexpr size_t kMostProbes = 4;
  const detect::StreamClock* inherited = &host_clock_;
  for (const OperationPtr& predecessor : predecessors) {
    if (predecessor == nullptr) continue;
    const auto [timeline, count] = predecessor->position.epoch;
    if (count == lengths_[timeline]) return timeline;
    inherited = &predecessor->position.clock;
  }
  const size_t in_use = lengths_.size() - 1;
  for (size_t probe = 0; probe < std::min(in_use, kMostProbes); ++probe) {
    latest_probed_ = latest_probed_ % in_use + 1;
    const detect::StreamEpoch last{latest_probed_, lengths_[latest_probed_]};
    if (host_clock_.includes(last) || inherited->includes(last)) return last.timeline;
  }
  lengths_.push_back(0);
  return lengths_.size() - 1;
}

void Timelines::note_seen(const detect::StreamPosition& position) {
  if (position.is_before(host_clock_)) return;
  const detect::StreamEpoch now{kHostTimeline, ++lengths_[kHostTimeline]};
  host_clock_.join(position.clock, now);
  host_clock_.add(now);
}

}  // namespace warpcheck::device
