// Calls the program's host functions, one at a time, on a thread of their own.
#pragma once

#include "device/execution/operation_queue.hpp"
#include "device/execution/runner.hpp"
#include "device/execution/service_thread.hpp"

namespace warpcheck::device {

class CallbackServer {
 public:
  // The last two are called with the lock held, before and after each host function.
  CallbackServer(std::mutex& mutex, OperationQueue& queue, Runner& runner, Timelines& timelines,
                 std::function<void()> on_starting, std::function<void(Operation&)> on_ended);

  // Needs the lock.
  void wake_if_needed() {
    if (!queue_.callbacks().empty()) thread_.wake();
  }

  static bool is_this_thread();

 private:
  void serve(Lock& lock);

  OperationQueue& queue_;
  Runner& runner_;
  Timelines& timelines_;
  std::function<void()> on_starting_;
  std::function<void(Operation&)> on_ended_;
  ServiceThread thread_;
};

}  // namespace warpcheck::device
