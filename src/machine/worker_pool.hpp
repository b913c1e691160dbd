#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "machine/zeroed_buffer.hpp"

namespace warpcheck::machine {

// The threads that help the caller with a launch. They start when first needed.
class WorkerPool {
 public:
  explicit WorkerPool(unsigned workers) : workers_(workers), seats_(workers) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // The caller is worker 0.
  unsigned workers() const { return workers_; }

  // Runs the job on workers 1 to `count` - 1, and passes each its number.
  void start(unsigned count, std::function<void(unsigned)> job);
  // The caller itself runs the job of any worker that has not woken yet.
  void wait();

 private:
  struct alignas(kCacheLine) Seat {
    std::atomic<bool> has_job = false;
  };

  void serve(unsigned number);
  // Returns false if the job has been taken, or there is none.
  bool run_job_of(unsigned number);

  const unsigned workers_;
  std::function<void(unsigned)> job_;
  std::vector<Seat> seats_;
  std::atomic<int> round_ = 0;  // Threads sleep until it changes.
  std::atomic<int> running_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::vector<std::thread> threads_;
};

// A thread that the program's own signals never land on.
std::thread start_quiet_thread(std::function<void()> body);
unsigned quiet_threads_started();

}  // namespace warpcheck::machine
