#include "ptx/analysis/dominators.hpp"

#include <span>
#include <utility>

namespace warpcheck::ptx {

// Cooper, Harvey and Kennedy's iteration.
Dominators::Dominators(const ControlFlowGraph& graph)
    : rank_(graph.blocks().size(), kUnreached), parent_(graph.blocks().size(), kUnreached) {
  const std::vector<uint32_t> order = graph.reverse_postorder();
  for (uint32_t rank = 0; rank < order.size(); ++rank) rank_[order[rank]] = rank;
  parent_[0] = 0;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const uint32_t block : std::span(order).subspan(1)) {
      uint32_t parent = kUnreached;
      for (const uint32_t before : graph.blocks()[block].predecessors) {
        if (parent_[before] != kUnreached)
          parent = parent == kUnreached ? before : nearest_common(parent, before);
      }
      has_changed |= std::exchange(parent_[block], parent) != parent;
    }
  }
}

uint32_t Dominators::nearest_common(uint32_t first, uint32_t second) const {
  while (first != second) {
    uint32_t& later = rank_[first] > rank_[second] ? first : second;
    later = parent_[later];
  }
  return first;
}

bool Dominators::dominates(uint32_t first, uint32_t second) const {
  if (rank_[second] == kUnreached) return true;
  while (rank_[second] > rank_[first]) second = parent_[second];
  return first == second;
}

}  // namespace warpcheck::ptx
