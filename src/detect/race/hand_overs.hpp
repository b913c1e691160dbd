// When a launch's blocks acquired and released, and through which flags. Happens-before is not followed from
// launch to launch, so Exemption::communicating_kernels goes by this.
#pragma once

#include <mutex>
#include <unordered_set>

#include "detect/race/record.hpp"

namespace warpcheck::detect {

// Words of global memory, by their address divided by four.
struct HandOverFlags {
  bool can_hand_to(const HandOverFlags& other) const {
    return std::ranges::any_of(released, [&](uint64_t word) { return other.polled.contains(word); });
  }

  std::unordered_set<uint64_t> released;
  std::unordered_set<uint64_t> polled;
};

class HandOvers {
 public:
  // Each has a time for every warp of a block, or is empty if the block has done no such thing.
  struct Times {
    std::vector<uint32_t> first_acquire;
    std::vector<uint32_t> last_release;
  };

  explicit HandOvers(const EpochPacking& packing) : packing_(packing) {}

  // Any thread may call this. Only the block's worker may use the result.
  Times& times_of(uint64_t block) {
    const std::lock_guard lock(mutex_);
    return times_[block];
  }
  // These are filled in when the launch ends.
  const std::shared_ptr<HandOverFlags>& flags() const { return flags_; }

  // The rest may be called only after the launch has ended.
  bool empty() const { return times_.empty(); }
  bool follows_acquire(Record record) const {
    const Epoch epoch = packing_.epoch_of(record, 0);
    const auto found = times_.find(epoch.block());
    return found != times_.end() && !found->second.first_acquire.empty() &&
           epoch.time >= found->second.first_acquire[epoch.warp % 32];
  }
  // A warp's time advances at whatever lets its accesses be released, so those of the same time came too
  // late.
  bool precedes_release(Record record) const {
    const Epoch epoch = packing_.epoch_of(record, 0);
    const auto found = times_.find(epoch.block());
    return found != times_.end() && !found->second.last_release.empty() &&
           epoch.time < found->second.last_release[epoch.warp % 32];
  }

 private:
  const EpochPacking packing_;
  const std::shared_ptr<HandOverFlags> flags_ = std::make_shared<HandOverFlags>();
  std::mutex mutex_;
  std::unordered_map<uint64_t, Times> times_;
};

}  // namespace warpcheck::detect
