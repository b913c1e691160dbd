// Decides which operation runs next. One waits until its predecessors have ended, is then ready, and is set
// aside as stalled if it is a kernel whose threads all wait for a write from outside.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "device/execution/operation.hpp"

namespace warpcheck::device {

class OperationQueue {
 public:
  // Null predecessors are ignored.
  void add(const OperationPtr& operation, std::span<const OperationPtr> predecessors);
  // The operation has ended, so its successors may become ready.
  void release_successors(Operation& operation);

  bool has_ready() const { return !ready_.empty(); }
  const Operation& next() const { return *ready_.begin()->second; }
  OperationPtr take_next();
  // For a kernel that has had its turn and is not finished.
  void put_back(OperationPtr operation);

  void set_aside(OperationPtr operation);
  const std::deque<OperationPtr>& stalled() const { return stalled_; }
  OperationPtr take_stalled();
  void resume_stalled();

  // Host functions that are ready. One stays here while it runs.
  std::deque<OperationPtr>& callbacks() { return callbacks_; }

 private:
  using Rank = std::pair<int, int64_t>;  // A priority, and a place among those that have it.

  void make_ready(const OperationPtr& operation);

  std::map<Rank, OperationPtr> ready_;
  int64_t turns_given_ = 0;
  std::deque<OperationPtr> stalled_;
  std::deque<OperationPtr> callbacks_;
};

}  // namespace warpcheck::device
