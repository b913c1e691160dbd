#include "device/execution/operation_queue.hpp"

#include <cassert>
#include <climits>

namespace warpcheck::device {
namespace {

constexpr int kLowestPriority = 0;

// A kernel keeps the device for a while, and then takes turns with whatever else is ready.
bool must_share(const Operation& operation) { return operation.time_run > std::chrono::milliseconds(200); }

}  // namespace

void OperationQueue::add(const OperationPtr& operation, std::span<const OperationPtr> predecessors) {
  for (const OperationPtr& predecessor : predecessors) {
    if (predecessor == nullptr || predecessor->ended_at) continue;
    predecessor->successors.push_back(operation);
    ++operation->awaited;
  }
  if (operation->awaited == 0) make_ready(operation);
}

void OperationQueue::release_successors(Operation& operation) {
  assert(operation.ended_at);
  for (const OperationPtr& successor : std::exchange(operation.successors, {})) {
    successor->host_time = std::max(successor->host_time, operation.host_time);
    if (--successor->awaited == 0) make_ready(successor);
  }
}

void OperationQueue::make_ready(const OperationPtr& operation) {
  if (std::holds_alternative<HostWork>(operation->work.what)) return callbacks_.push_back(operation);
  // What only marks a point goes first, so that an event has the time at which its stream got there.
  const bool is_mark = std::holds_alternative<std::monostate>(operation->work.what);
  ready_[{is_mark ? INT_MIN : operation->priority, ++turns_given_}] = operation;
}

OperationPtr OperationQueue::take_next() { return std::move(ready_.extract(ready_.begin()).mapped()); }

void OperationQueue::put_back(OperationPtr operation) {
  ++turns_given_;
  const Rank rank =
      must_share(*operation) ? Rank{kLowestPriority, turns_given_} : Rank{operation->priority, -turns_given_};
  ready_[rank] = std::move(operation);
}

void OperationQueue::set_aside(OperationPtr operation) { stalled_.push_back(std::move(operation)); }

OperationPtr OperationQueue::take_stalled() {
  OperationPtr operation = std::move(stalled_.back());
  stalled_.pop_back();
  return operation;
}

void OperationQueue::resume_stalled() {
  while (!stalled_.empty()) put_back(take_stalled());
}

}  // namespace warpcheck::device
