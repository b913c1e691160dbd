// Proves that one worker's blocks can never make progress by themselves: their state repeats, and nobody
// changes global memory in between.
#pragma once

#include "machine/access.hpp"

namespace warpcheck::machine {

class StallWatch final : public BlockObserver {
 public:
  // A counter that a launch's workers share. It goes up whenever global memory may have changed.
  using Changes = std::atomic<uint64_t>;

  explicit StallWatch(Changes& changes) : changes_(changes) {}

  // Call this after a round in which a block began or ended.
  void reset(const std::vector<std::unique_ptr<Block>>& blocks);
  // Call this after any other round.
  void review(const std::vector<std::unique_ptr<Block>>& blocks);
  // Call this after the worker's last block.
  void retire() {
    if (stalled_at_ != kRetired) ++changes_;
    stalled_at_ = kRetired;
  }

  bool is_stalled(uint64_t changes) const { return stalled_at_ == changes || stalled_at_ == kRetired; }
  bool suspects_a_stall() const { return is_probing_ || stalled_at_ == kRetired; }
  bool reads_host_memory() const { return reads_host_memory_; }

  void before_access(Access& access) override;
  void after_access(Access& access) override;

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  static constexpr uint64_t kRetired = UINT64_MAX - 1;

  void set_probing(const std::vector<std::unique_ptr<Block>>& blocks, bool is_probing);

  Changes& changes_;
  std::atomic<uint64_t> stalled_at_ = kNever;
  uint64_t quiet_rounds_ = 0;
  uint64_t checkpoint_ = 0;
  uint64_t changes_at_checkpoint_ = 0;
  uint64_t rounds_since_checkpoint_ = 0;
  uint64_t span_ = 1;
  bool is_probing_ = false;
  bool reads_host_memory_ = false;
  uint64_t bytes_before_ = 0;
};

}  // namespace warpcheck::machine
