// A block that loads its input, passes a barrier and then stores to a flag has finished those loads, fence or
// no fence. Single-pass compaction in place relies on that: later blocks poll the flags, and then overwrite
// the input. The memory model does not promise it, but no GPU performs a store before the poll that it
// awaits.
#pragma once

#include <mutex>

#include "detect/race/order.hpp"

namespace warpcheck::detect {

// Every method may be called from any thread.
class Signals {
 public:
  // `floor` is the time of the block's latest barrier.
  void add(uint64_t block, uint32_t floor) {
    const std::lock_guard lock(mutex_);
    floors_[block] = floor;
  }

  bool has_followed(const Moment& read) {
    const std::lock_guard lock(mutex_);
    const auto found = floors_.find(read.block());
    return found != floors_.end() && read.time < found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, uint32_t> floors_;
};

}  // namespace warpcheck::detect
