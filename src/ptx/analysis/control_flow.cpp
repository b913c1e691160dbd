#include "ptx/analysis/control_flow.hpp"

#include <algorithm>

namespace warpcheck::ptx {
namespace {

bool is_terminator(const Instruction& instruction) {
  const std::string_view opcode = opcode_of(instruction);
  return is_branch(instruction) || opcode == "ret" || opcode == "exit" || opcode == "trap";
}

template <class Visit>
void for_each_target(const Instruction& terminator, const Visit& visit) {
  for (const Operand& operand : terminator.operands)
    for_each_part(operand, Operand::Kind::label, [&](const Operand& label) { visit(label.index); });
}

}  // namespace

bool is_branch(const Instruction& instruction) {
  const std::string_view opcode = opcode_of(instruction);
  return opcode == "bra" || opcode == "brx";
}

ControlFlowGraph::ControlFlowGraph(const Body& body) {
  split_into_blocks(body);
  connect_blocks(body);
}

void ControlFlowGraph::split_into_blocks(const Body& body) {
  const auto count = static_cast<uint32_t>(body.instructions.size());
  std::vector<bool> is_leader(count + 1);
  is_leader[0] = is_leader[count] = true;
  for (uint32_t index = 0; index < count; ++index) {
    if (!is_terminator(body.instructions[index])) continue;
    is_leader[index + 1] = true;
    for_each_target(body.instructions[index], [&](uint32_t target) { is_leader[target] = true; });
  }
  block_of_.reserve(count + 1);
  for (uint32_t index = 0; index <= count; ++index) {
    if (is_leader[index]) blocks_.push_back({.begin = index});
    blocks_.back().end = std::min(index + 1, count);
    block_of_.push_back(blocks_.size() - 1);
  }
}

void ControlFlowGraph::connect_blocks(const Body& body) {
  for (uint32_t index = 0; index + 1 < blocks_.size(); ++index) {
    BasicBlock& block = blocks_[index];
    const Instruction& last = body.instructions[block.end - 1];
    if (is_terminator(last)) {
      for_each_target(last, [&](uint32_t target) {
        block.successors.push_back(block_of_[target]);
        blocks_[block_of_[target]].is_branch_target = true;
      });
    }
    block.falls_through = !is_terminator(last) || last.guard;
    if (block.falls_through) block.successors.push_back(index + 1);
    for (const uint32_t successor : block.successors) blocks_[successor].predecessors.push_back(index);
  }
}

std::vector<uint32_t> ControlFlowGraph::reverse_postorder() const {
  std::vector<uint32_t> order;
  std::vector<bool> is_seen(blocks_.size());
  std::vector<std::pair<uint32_t, size_t>> path{{0, 0}};  // Each block, and its next successor to visit.
  is_seen[0] = true;
  while (!path.empty()) {
    auto& [block, next] = path.back();
    if (next == blocks_[block].successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const uint32_t successor = blocks_[block].successors[next++]; !is_seen[successor]) {
      is_seen[successor] = true;
      path.emplace_back(successor, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace warpcheck::ptx
