// Guards something that one thread, its owner, uses all the time, until another thread takes it away for
// good. The owner needs no atomic update, since the other has the system put a fence in every running thread.
#pragma once

#include <atomic>
#include <thread>

namespace warpcheck::detect {

class BiasedLock {
 public:
  // For the owner. It fails once the lock has been revoked.
  bool try_lock() {
    is_held_.store(true, std::memory_order_relaxed);
    if (is_fenced_by_system) {
      std::atomic_signal_fence(std::memory_order_seq_cst);
    } else {
      is_held_.exchange(true);
    }
    if (!is_revoked_) return true;
    unlock();
    return false;
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

  // Another thread calls these three in turn. One fence serves any number of locks.
  void revoke() { is_revoked_ = true; }
  static void fence_owners();
  void wait_for_owner() const {
    while (is_held_) std::this_thread::yield();
  }

 private:
  static const bool is_fenced_by_system;  // False in a sandbox that forbids the call.

  std::atomic<bool> is_held_ = false;
  std::atomic<bool> is_revoked_ = false;
};

}  // namespace warpcheck::detect
