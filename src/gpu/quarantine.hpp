// The driver hands a freed address out again at once, and a stale pointer would then pass for a live one. So
// the latest small allocations are kept from it for a while.
#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "gpu/block.hpp"

namespace warpcheck::gpu {

class Quarantine {
 public:
  static bool has_room_for(const Block& block) { return block.may_be_held && block.size <= kMostBytes / 2; }

  bool holds(const BlockPtr& block) const {
    return block != nullptr && block->is_freed() && std::ranges::count(held_, block) != 0;
  }

  // These return the blocks that are now to be given back to the driver.
  std::vector<BlockPtr> add(const BlockPtr& block) {
    held_.push_back(block);
    bytes_ += block->size;
    return release(kMostBytes);
  }
  std::vector<BlockPtr> release(uint64_t bytes_to_keep) {
    std::vector<BlockPtr> released;
    for (; !held_.empty() && (bytes_ > bytes_to_keep || held_.size() > kMostBlocks); held_.pop_front()) {
      released.push_back(held_.front());
      bytes_ -= held_.front()->size;
    }
    return released;
  }

  // Its memory has gone with it.
  void forget_context(uint64_t context) {
    std::erase_if(held_, [&](const BlockPtr& block) {
      bytes_ -= block->context == context ? block->size : 0;
      return block->context == context;
    });
  }

 private:
  static constexpr uint64_t kMostBytes = 16 << 20;
  static constexpr size_t kMostBlocks = 256;

  std::deque<BlockPtr> held_;
  uint64_t bytes_ = 0;
};

}  // namespace warpcheck::gpu
