// Decides which thread runs the operations of all streams. Whoever issues an operation starts it, since most
// are short. A thread that waits for one runs what is ready meanwhile, and a background thread does the rest.
#pragma once

#include "device/execution/callback_server.hpp"
#include "device/execution/deadlock_judge.hpp"

namespace warpcheck::device {

// Every method needs the process's lock. Those that take it may release it for a while.
class Executor {
 public:
  Executor(std::mutex& mutex, Timelines& timelines, Runner& runner, HostWatch& host_watch,
           double timeout_seconds);

  // Null predecessors are ignored.
  OperationPtr issue(Operation operation, std::span<const OperationPtr> predecessors) {
    return issue(std::move(operation), predecessors, predecessors);
  }
  // Only the predecessors happen before the operation, as far as races go, but it runs after all of
  // `awaited`.
  OperationPtr issue(Operation operation, std::span<const OperationPtr> predecessors,
                     std::span<const OperationPtr> awaited);
  // Must follow the last of a call's issues.
  void start(Lock& lock, const Operation& last);

  // Neither of these lets the host learn anything; see Timelines::note_seen.
  void wait_for(Lock& lock, const Operation& operation);
  bool poll(Lock& lock, const Operation& operation);
  // Runs all that can run. A kernel that is waiting for the host is left.
  void drain(Lock& lock);
  // The same, at the end of a module or a context. It also waits a while for host functions that hold up
  // other work.
  void finish(Lock& lock);
  // Guards the pages on which the host could now race. Must be called before the program's code runs again.
  void update_host_watch();

 private:
  bool can_step() const { return !is_stepping_ && queue_.has_ready(); }
  bool has_everything_stalled() const {
    return !is_stepping_ && !queue_.has_ready() && !queue_.stalled().empty();
  }
  bool may_be_running(const OperationPtr& ahead, std::span<const OperationPtr> predecessors) const;
  void step(Lock& lock, WallClock::duration slice);
  void step_or_wait(Lock& lock);
  bool end_deadlock(unsigned waiting_threads);
  void note_ended(Operation& operation);
  void note_change();
  void wake_background();
  void serve_background(Lock& lock);

  Timelines& timelines_;
  Runner& runner_;
  HostWatch& host_watch_;
  OperationQueue queue_;
  DeadlockJudge judge_;
  CallbackServer callbacks_;
  ServiceThread background_;
  std::condition_variable changed_;
  unsigned waiters_ = 0;
  bool has_blocked_callback_ = false;
  bool is_stepping_ = false;  // Only one thread at a time runs an operation.
};

}  // namespace warpcheck::device
