// Runs the operations of all streams, each once those before it have ended. Whoever issues an operation
// starts it, since most are short, and a thread of the device's own takes over what that leaves unfinished.
#pragma once

#include <condition_variable>
#include <list>

#include "cudart/registry.hpp"
#include "cudart/work.hpp"
#include "detect/checker.hpp"

namespace warpcheck::cudart {

using Lock = std::unique_lock<std::mutex>;
using WallClock = machine::Launch::Clock;

struct Operation {
  Work work;
  int device = 0;
  int priority = 0;
  std::string stream;  // Its name.

  detect::StreamPosition position;
  std::optional<WallClock::time_point> ended_at;

  // The executor's own.
  std::list<detect::StreamClock>::iterator among_unfinished;
  size_t awaited = 0;
  std::vector<std::shared_ptr<Operation>> successors;
  std::unique_ptr<machine::Launch> launch;
  uint64_t workspace = 0;
  WallClock::duration time_run{};
  bool is_stuck = false;  // It has stalled, and nothing has happened since.
};

using OperationPtr = std::shared_ptr<Operation>;

// Every method needs the runtime's lock. Those that take it may let go of it for a while.
class Executor {
 public:
  Executor(std::mutex& mutex, machine::Machine& machine, detect::Checker& checker, double timeout_seconds)
      : mutex_(mutex), machine_(machine), checker_(checker), timeout_(timeout_seconds) {}

  // Null predecessors are ignored.
  OperationPtr issue(Operation operation, std::span<const OperationPtr> predecessors);
  // Must follow the last of a call's issues.
  void start(Lock& lock, const Operation& last);
  void wait_for(Lock& lock, const Operation& operation);
  // For a host that polls: whether the operation has ended.
  bool poll(Lock& lock, const Operation& operation);
  // At exit. A kernel that is waiting for the host is left.
  void drain(Lock& lock);
  // The host has learnt that the operation has ended, so it comes before all that the host issues from now
  // on.
  void note_seen(const Operation& operation);
  bool is_seen(const Operation& operation) const { return operation.position.is_before(host_clock_); }

  bool is_idle() const { return unfinished_.empty(); }
  // What ended a launch on the device. Its later operations are dropped.
  machine::Failure& failure_on(int device) { return failures_.at(device); }
  // Gives back freed memory, unless a kernel might be using it.
  void collect();

 private:
  void place_on_timeline(Operation& operation, std::span<const OperationPtr> predecessors);
  void make_ready(const OperationPtr& operation);
  bool can_step() const;
  void step(Lock& lock, WallClock::duration slice);
  bool advance_kernel(Lock& lock, Operation& operation, WallClock::duration slice);
  void start_kernel(Operation& operation, KernelWork& work);
  void end(const OperationPtr& operation, detect::Footprint footprint = {},
           std::shared_ptr<const detect::LaunchRecords> records = nullptr);
  // What comes before every operation that has yet to end, or to be issued.
  const detect::StreamClock& common_past() const {
    return unfinished_.empty() ? host_clock_ : unfinished_.front();
  }
  void end_kernel(const OperationPtr& operation);
  bool is_everything_stuck() const;
  void retry_or_give_up(Lock& lock, bool is_host_blocked);
  void unstick();
  void wake_background();
  void serve_background();
  void serve_callbacks();

  std::mutex& mutex_;
  machine::Machine& machine_;
  detect::Checker& checker_;
  const std::chrono::duration<double> timeout_;

  std::condition_variable changed_;
  std::condition_variable has_background_work_;
  std::condition_variable has_callback_;
  std::deque<OperationPtr> ready_;
  std::deque<OperationPtr> callbacks_;
  std::list<detect::StreamClock> unfinished_;  // For each, what the host had waited for when it was issued.
  size_t kernels_in_flight_ = 0;
  unsigned waiters_ = 0;
  bool is_stepping_ = false;
  bool has_background_thread_ = false;
  bool has_callback_thread_ = false;
  std::optional<WallClock::time_point> awaited_in_vain_since_;
  PerDevice<machine::Failure> failures_{};
  detect::StreamClock timeline_ends_;
  detect::StreamClock host_clock_;
};

}  // namespace warpcheck::cudart
