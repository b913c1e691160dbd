#pragma once

#include <map>
#include <mutex>

namespace warpcheck::compilers {

// What is kept beside each of a compiler's handles. A program uses a handle from one thread at a time.
template <class Job>
class Jobs {
 public:
  static Job& of(const void* handle) {
    const std::lock_guard lock(all().mutex_);
    return all().jobs_[handle];
  }
  static void forget(const void* handle) {
    const std::lock_guard lock(all().mutex_);
    all().jobs_.erase(handle);
  }

 private:
  // Never destroyed, since programs destroy their handles in static destructors.
  static Jobs& all() {
    static auto* const jobs = new Jobs;
    return *jobs;
  }

  std::mutex mutex_;
  std::map<const void*, Job> jobs_;
};

}  // namespace warpcheck::compilers
