#pragma once

#include <condition_variable>
#include <functional>

#include "device/execution/operation.hpp"

namespace warpcheck::device {

// A thread of the device's own. It starts when it is first woken, and lasts as long as the process.
class ServiceThread {
 public:
  // The job is called again and again, with the lock held.
  ServiceThread(std::mutex& mutex, std::function<void(Lock&)> job) : mutex_(mutex), job_(std::move(job)) {}

  // Needs the lock.
  void wake();
  // For the job, when it has nothing to do.
  void sleep(Lock& lock) { woken_.wait(lock); }
  void sleep_for(Lock& lock, WallClock::duration time) { woken_.wait_for(lock, time); }

 private:
  std::mutex& mutex_;
  std::function<void(Lock&)> job_;
  std::condition_variable woken_;
  bool has_started_ = false;
};

// Within a handler for any exception: ends the process, since the device cannot go on after it.
[[noreturn]] void refuse_after_exception(std::string_view activity);

}  // namespace warpcheck::device
