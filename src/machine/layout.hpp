// The order in which a function's basic blocks are laid out. A warp always runs the lanes with the lowest
// program counter. So lanes that diverge meet again at the first chance, provided that every jump leads
// forward, except for one at the end of each loop.
#pragma once

#include <optional>
#include <vector>

#include "ptx/analysis/loops.hpp"

namespace warpcheck::machine {

// A basic block in its place in the layout. An empty one that falls nowhere is the end of the function, and
// returns. Any other empty one was added to be a loop's only latch.
struct PlacedBlock {
  uint32_t begin = 0;  // These three are indices of instructions.
  uint32_t end = 0;
  std::optional<uint32_t> falls_to;
};

class Layout {
 public:
  explicit Layout(const ptx::Body& body);

  // Blocks that cannot be reached are left out.
  const std::vector<PlacedBlock>& blocks() const { return blocks_; }
  // The block to jump to, in order to get from block `from` to an instruction.
  uint32_t target(uint32_t from, uint32_t instruction) const;

 private:
  std::vector<PlacedBlock> blocks_;
  // These are indexed by a block's first instruction.
  std::vector<uint32_t> block_at_;
  std::vector<uint32_t> added_latch_;  // For a loop's header; 0 if no latch was added.
};

}  // namespace warpcheck::machine
