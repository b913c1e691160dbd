// The locks that a worker holds from before an access to global memory until after it, when other workers
// run the same launch.
#pragma once

#include <mutex>

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

class AccessLocks {
 public:
  explicit AccessLocks(std::mutex& release_mutex) : release_lock_(release_mutex, std::defer_lock) {}

  void lock_releases() {
    assert(locked_lines_.empty() && "the release mutex is never taken after a line's lock");
    release_lock_.lock();
  }
  // Locks every shadow line that the access touches.
  void lock_lines(const machine::Access& access, const Shadow& shadow);

  void unlock_all() {
    for (ShadowLine* line : locked_lines_) line->lock.unlock();
    locked_lines_.clear();
    if (release_lock_.owns_lock()) release_lock_.unlock();
  }

 private:
  std::vector<ShadowLine*> locked_lines_;
  std::unique_lock<std::mutex> release_lock_;
};

}  // namespace warpcheck::detect
