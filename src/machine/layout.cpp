#include "machine/layout.hpp"

#include <algorithm>
#include <cassert>

namespace warpcheck::machine {
namespace {

// Lanes must all meet at a loop's end before any of them repeats it. So a loop needs a new latch unless it
// has just one, and that one leads to no other block in the loop.
bool needs_latch(const ptx::Loop& loop, const ptx::ControlFlowGraph& graph, const ptx::LoopNest& nest) {
  return loop.latches.size() != 1 ||
         std::ranges::any_of(graph.blocks()[loop.latches[0]].successors, [&](uint32_t successor) {
           return successor != loop.header && nest.contains(loop, successor);
         });
}

}  // namespace

Layout::Layout(const ptx::Body& body)
    : block_at_(body.instructions.size() + 1), added_latch_(body.instructions.size() + 1) {
  const ptx::ControlFlowGraph graph(body);
  const ptx::LoopNest nest(graph);
  auto loop = nest.loops().begin();
  for (uint32_t position = 0; position < nest.order().size(); ++position) {
    const ptx::BasicBlock& block = graph.blocks()[nest.order()[position]];
    block_at_[block.begin] = blocks_.size();
    blocks_.push_back(
        {block.begin, block.end, block.falls_through ? std::optional(block.end) : std::nullopt});
    for (; loop != nest.loops().end() && loop->end == position + 1; ++loop) {
      if (!needs_latch(*loop, graph, nest)) continue;
      const uint32_t header = graph.blocks()[loop->header].begin;
      added_latch_[header] = blocks_.size();
      blocks_.push_back({.falls_to = header});
    }
  }
  assert(blocks_.front().begin == 0 && "the entry comes first");
}

uint32_t Layout::target(uint32_t from, uint32_t instruction) const {
  assert(blocks_[block_at_[instruction]].begin == instruction && "a jump leads to the start of a block");
  const bool goes_back = block_at_[instruction] <= from;
  return goes_back && added_latch_[instruction] > from ? added_latch_[instruction] : block_at_[instruction];
}

}  // namespace warpcheck::machine
