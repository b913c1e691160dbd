// A function's basic blocks, and the branches between them.
#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// True for bra and brx.
bool is_branch(const Instruction& instruction);

// Instructions that are entered only at the first and left only after the last. A call does not end one.
struct BasicBlock {
  uint32_t begin = 0;  // These are indices in Body::instructions.
  uint32_t end = 0;
  bool is_branch_target = false;
  bool falls_through = false;        // Control can pass to the instruction at `end`.
  std::vector<uint32_t> successors;  // The branch's targets in order, and then the block that it falls into.
  std::vector<uint32_t> predecessors;
};

class ControlFlowGraph {
 public:
  explicit ControlFlowGraph(const Body& body);

  // In source order, so the first is the entry. The last is empty, and stands for the end of the body.
  const std::vector<BasicBlock>& blocks() const { return blocks_; }
  uint32_t block_of(uint32_t instruction) const { return block_of_[instruction]; }

  // The blocks that can be reached. Each comes before its successors, except along a loop's back edge.
  std::vector<uint32_t> reverse_postorder() const;

 private:
  void split_into_blocks(const Body& body);
  void connect_blocks(const Body& body);

  std::vector<BasicBlock> blocks_;
  std::vector<uint32_t> block_of_;
};

}  // namespace warpcheck::ptx
