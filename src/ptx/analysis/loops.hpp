// A function's loops. A loop is a strongly connected set of basic blocks, and its inner loops are those that
// remain when its header is taken away. This also covers loops that can be entered at several blocks.
#pragma once

#include "ptx/analysis/control_flow.hpp"

namespace warpcheck::ptx {

struct Loop {
  uint32_t header = 0;  // The loop's first block in reverse postorder.
  uint32_t begin = 0;   // The loop's blocks are those from `begin` to `end` in LoopNest::order().
  uint32_t end = 0;
  uint32_t depth = 0;             // How many loops lie around this one.
  std::vector<uint32_t> latches;  // Its blocks that lead back to the header.
};

class LoopNest {
 public:
  // Throws ptx::Error if loops nest too deeply.
  explicit LoopNest(const ControlFlowGraph& graph);

  // The blocks that can be reached. Each loop's blocks are together, and every edge leads forward, except
  // those from a latch to its header.
  const std::vector<uint32_t>& order() const { return order_; }
  // In order of `end`, with an inner loop before the loop around it.
  const std::vector<Loop>& loops() const { return loops_; }

  bool contains(const Loop& loop, uint32_t block) const {
    return position_[block] >= loop.begin && position_[block] < loop.end;
  }

 private:
  class Builder;

  std::vector<uint32_t> order_;
  std::vector<uint32_t> position_;  // Where each block is in the order; UINT32_MAX if it cannot be reached.
  std::vector<Loop> loops_;
};

}  // namespace warpcheck::ptx
