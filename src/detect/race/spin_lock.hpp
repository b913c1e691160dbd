#pragma once

#include <atomic>
#include <cassert>
#include <thread>

namespace warpcheck::detect {

// It takes one byte and is unlocked when that is zero, so it can live in zeroed shadow memory.
class SpinLock {
 public:
  void lock() {
    while (is_locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      wait();
  }
  void unlock() {
    assert(is_locked_.load(std::memory_order_relaxed));
    is_locked_.store(false, std::memory_order_release);
  }

 private:
  [[gnu::noinline]] void wait() const {
    for (int spins = 0; is_locked_.load(std::memory_order_relaxed); ++spins) {
      if (spins > 200) std::this_thread::yield();
    }
  }

  std::atomic<bool> is_locked_ = false;
};

}  // namespace warpcheck::detect
