#include "gpu/block.hpp"

#include <utility>

namespace warpcheck::gpu {

void BlockMap::split_at(uint64_t address) {
  const auto next = parts_.lower_bound(address);
  if (next == parts_.begin()) return;
  Part& before = std::prev(next)->second;
  if (before.end > address)
    parts_.emplace_hint(next, address, Part{std::exchange(before.end, address), before.block});
}

void BlockMap::cover(uint64_t start, uint64_t end, BlockPtr block) {
  split_at(start);
  split_at(end);
  const auto next = parts_.erase(parts_.lower_bound(start), parts_.lower_bound(end));
  if (block != nullptr && start != end) parts_.emplace_hint(next, start, Part{end, std::move(block)});
}

const BlockPtr& BlockMap::at(uint64_t address) const {
  static const auto* const none = new BlockPtr;
  const auto next = parts_.upper_bound(address);
  return next != parts_.begin() && std::prev(next)->second.end > address ? std::prev(next)->second.block
                                                                         : *none;
}

}  // namespace warpcheck::gpu
