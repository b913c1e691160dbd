#include "machine/worker_pool.hpp"

#include <csignal>

namespace warpcheck::machine {
namespace {

std::atomic<unsigned> quiet_threads = 0;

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
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::start(unsigned count, std::function<void(unsigned)> job) {
  {
    const std::lock_guard lock(mutex_);
    job_ = std::move(job);
    ++generation_;
    wanted_ = count;
    running_ = count - 1;
  }
  started_.notify_all();
  while (threads_.size() + 1 < count) {
    threads_.push_back(start_quiet_thread([this, number = threads_.size() + 1] { serve(number); }));
  }
}

void WorkerPool::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return running_ == 0; });
}

void WorkerPool::serve(unsigned number) {
  std::unique_lock lock(mutex_);
  for (uint64_t served = 0;; served = generation_) {
    started_.wait(lock, [&] { return is_closing_ || (generation_ != served && number < wanted_); });
    if (is_closing_) return;
    lock.unlock();
    job_(number);
    lock.lock();
    if (--running_ == 0) finished_.notify_one();
  }
}

}  // namespace warpcheck::machine
