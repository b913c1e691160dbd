#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace warpcheck::machine {

// The threads that help the caller with a launch. They start when first needed.
class WorkerPool {
 public:
  explicit WorkerPool(unsigned workers) : workers_(workers) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // The caller is worker 0.
  unsigned workers() const { return workers_; }

  // Runs the job on workers 1 to `count` - 1, and passes each its number.
  void start(unsigned count, std::function<void(unsigned)> job);
  void wait();

 private:
  void serve(unsigned number);

  const unsigned workers_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  std::function<void(unsigned)> job_;
  uint64_t generation_ = 0;
  unsigned wanted_ = 0;
  unsigned running_ = 0;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

// A thread that the program's own signals never land on.
std::thread start_quiet_thread(std::function<void()> body);
unsigned quiet_threads_started();

}  // namespace warpcheck::machine
