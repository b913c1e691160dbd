#include "ptx/analysis/loops.hpp"

#include <algorithm>
#include <span>

#include "ptx/error.hpp"

namespace warpcheck::ptx {

class LoopNest::Builder {
 public:
  Builder(const ControlFlowGraph& graph, LoopNest& nest)
      : blocks_(graph.blocks()), nest_(nest), rank_(blocks_.size()), is_unclaimed_(blocks_.size()) {}

  void build(const std::vector<uint32_t>& reverse_postorder) {
    for (uint32_t rank = 0; rank < reverse_postorder.size(); ++rank) rank_[reverse_postorder[rank]] = rank;
    arrange(reverse_postorder, 0);
  }

 private:
  static constexpr uint32_t kDeepestLoop = 256;

  void arrange(std::span<const uint32_t> members, uint32_t depth) {
    if (depth > kDeepestLoop) throw Error("loops nest deeper than the limit of 256");
    for (const std::vector<uint32_t>& component : components_of(members)) {
      Loop loop{
          .header = component.front(), .begin = static_cast<uint32_t>(nest_.order_.size()), .depth = depth};
      nest_.position_[loop.header] = loop.begin;
      nest_.order_.push_back(loop.header);
      if (component.size() > 1) arrange(std::span(component).subspan(1), depth + 1);
      loop.end = nest_.order_.size();
      for (const uint32_t block : component) {
        if (std::ranges::count(blocks_[block].successors, loop.header) != 0) loop.latches.push_back(block);
      }
      if (!loop.latches.empty()) nest_.loops_.push_back(std::move(loop));
    }
  }

  // The strongly connected components, by the second pass of Kosaraju's algorithm. Because the members are
  // given in reverse postorder, the components come out in topological order.
  std::vector<std::vector<uint32_t>> components_of(std::span<const uint32_t> members) {
    for (const uint32_t member : members) is_unclaimed_[member] = true;
    std::vector<std::vector<uint32_t>> components;
    for (const uint32_t root : members) {
      if (!claim(root)) continue;
      std::vector<uint32_t>& component = components.emplace_back(1, root);
      for (size_t next = 0; next < component.size(); ++next) {
        for (const uint32_t predecessor : blocks_[component[next]].predecessors) {
          if (claim(predecessor)) component.push_back(predecessor);
        }
      }
      std::ranges::sort(component, {}, [&](uint32_t block) { return rank_[block]; });
    }
    return components;
  }

  bool claim(uint32_t block) {
    const bool was_unclaimed = is_unclaimed_[block];
    is_unclaimed_[block] = false;
    return was_unclaimed;
  }

  const std::vector<BasicBlock>& blocks_;
  LoopNest& nest_;
  std::vector<uint32_t> rank_;  // Where each block is in reverse postorder.
  std::vector<bool> is_unclaimed_;
};

LoopNest::LoopNest(const ControlFlowGraph& graph) : position_(graph.blocks().size(), UINT32_MAX) {
  Builder(graph, *this).build(graph.reverse_postorder());
}

}  // namespace warpcheck::ptx
