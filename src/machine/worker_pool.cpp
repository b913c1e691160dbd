#include "machine/worker_pool.hpp"

#include <chrono>
#include <csignal>

namespace warpcheck::machine {
namespace {

std::atomic<unsigned> quiet_threads = 0;

// The next slice of a launch, or the next launch, usually comes sooner than a sleeping thread could wake.
void linger_while_equal(const std::atomic<int>& value, int old) {
  constexpr std::chrono::microseconds kTimeAwake{400};
  const auto until = std::chrono::steady_clock::now() + kTimeAwake;
  while (value == old && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace

unsigned quiet_threads_started() { return quiet_threads; }

std::thread start_quiet_thread(std::function<void()> body) {
  ++quiet_threads;
  sigset_t quiet;
  sigset_t before;
  sigfillset(&quiet);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&quiet, fault);
  pthread_sigmask(SIG_SETMASK, &quiet, &before);
  std::thread thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

WorkerPool::~WorkerPool() {
  is_closing_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::start(unsigned count, std::function<void(unsigned)> job) {
  job_ = std::move(job);
  running_ = static_cast<int>(count) - 1;
  for (unsigned number = 1; number < count; ++number) seats_[number].has_job = true;
  ++round_;
  round_.notify_all();
  while (threads_.size() + 1 < count) {
    threads_.push_back(start_quiet_thread([this, number = threads_.size() + 1] { serve(number); }));
  }
}

void WorkerPool::wait() {
  for (unsigned number = 1; number < workers_; ++number) run_job_of(number);
  for (int left = running_; left != 0; left = running_) {
    linger_while_equal(running_, left);
    running_.wait(left);
  }
}

bool WorkerPool::run_job_of(unsigned number) {
  if (!seats_[number].has_job || !seats_[number].has_job.exchange(false)) return false;
  job_(number);
  if (--running_ == 0) running_.notify_one();
  return true;
}

void WorkerPool::serve(unsigned number) {
  for (int round = round_; !is_closing_; round = round_) {
    if (run_job_of(number)) linger_while_equal(round_, round);
    round_.wait(round);
  }
}

}  // namespace warpcheck::machine
