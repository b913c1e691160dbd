// One block dominates another if every path from the entry to the second passes through the first.
#pragma once

#include "ptx/analysis/control_flow.hpp"

namespace warpcheck::ptx {

class Dominators {
 public:
  explicit Dominators(const ControlFlowGraph& graph);

  // A block dominates itself, and every block that cannot be reached.
  bool dominates(uint32_t first, uint32_t second) const;

 private:
  static constexpr uint32_t kUnreached = UINT32_MAX;

  uint32_t nearest_common(uint32_t first, uint32_t second) const;

  std::vector<uint32_t> rank_;    // Where each block is in reverse postorder.
  std::vector<uint32_t> parent_;  // Each block's immediate dominator.
};

}  // namespace warpcheck::ptx
