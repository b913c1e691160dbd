// Keeps the happens-before order of operations: a vector clock for each of them, and one for the host.
#pragma once

#include <span>

#include "device/execution/operation.hpp"

namespace warpcheck::device {

class Timelines {
 public:
  // Gives an operation its position: after its predecessors, and after all that the host has seen end.
  void place(Operation& operation, std::span<const OperationPtr> predecessors);
  void note_ended(const Operation& operation) { unfinished_.erase(operation.among_unfinished); }

  // The host has learnt that the operation has ended, so it happens before all that the host issues later.
  void note_seen(const Operation& operation) { note_seen(operation.position); }
  // A host function, or a kernel that raises a flag, can tell the host that while it still runs.
  void note_seen(const detect::StreamPosition& position);
  bool is_seen(const Operation& operation) const {
    return operation.ended_at && operation.position.is_before(host_clock_);
  }
  const detect::StreamClock& host_clock() const { return host_clock_; }
  uint64_t times_host_has_seen() const { return lengths_[kHostTimeline]; }

  bool has_unfinished() const { return !unfinished_.empty(); }
  size_t unfinished_count() const { return unfinished_.size(); }
  // What happens before every operation that has yet to end, or to be issued.
  const detect::StreamClock& common_past() const {
    return unfinished_.empty() ? host_clock_ : unfinished_.front();
  }

 private:
  static constexpr uint64_t kHostTimeline = 0;

  uint64_t choose_timeline(std::span<const OperationPtr> predecessors);

  // By timeline. The host's counts the times that it has seen something new.
  std::vector<uint64_t> lengths_{0};
  uint64_t latest_probed_ = 0;
  detect::StreamClock host_clock_;
  std::list<detect::StreamClock> unfinished_;  // For each, the host's clock when it was issued.
};

}  // namespace warpcheck::device
