// When a launch's blocks acquired and released, and through which flags. Happens-before is not followed from
// launch to launch, so Exemption::communicating_kernels goes by this.
#pragma once

#include <mutex>
#include <unordered_set>

#include "detect/race/record.hpp"
#include "detect/race/word_table.hpp"

namespace warpcheck::detect {

// Words of global memory, by their address divided by four.
class WordSet {
 public:
  void insert(uint64_t word) { groups_[word / kGroup] |= uint32_t{1} << word % kGroup; }
  bool contains(uint64_t word) const { return (members_of(word / kGroup) >> word % kGroup & 1) != 0; }
  bool intersects(const WordSet& other) const {
    uint32_t common = 0;
    groups_.for_each([&](uint64_t group, uint32_t members) { common |= members & other.members_of(group); });
    return common != 0;
  }
  void add_all(const WordSet& other) {
    other.groups_.for_each([&](uint64_t group, uint32_t members) { groups_[group] |= members; });
  }

 private:
  static constexpr uint64_t kGroup = 32;

  uint32_t members_of(uint64_t group) const {
    const uint32_t* found = groups_.find(group);
    return found != nullptr ? *found : 0;
  }

  WordTable<uint32_t, 1> groups_;
};

struct HandOverFlags {
  bool can_hand_to(const HandOverFlags& other) const { return released.intersects(other.polled); }

  WordSet released;
  WordSet polled;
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
