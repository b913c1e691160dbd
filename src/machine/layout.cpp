#include "machine/layout.hpp"

#include <algorithm>
#include <utility>

#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

constexpr int kDeepestLoop = 256;

bool leaves_run(const ptx::Instruction& instruction) {
  const std::string_view opcode = opcode_of(instruction);
  return opcode == "bra" || opcode == "brx" || opcode == "ret" || opcode == "exit" || opcode == "trap";
}

std::vector<uint32_t> targets_of(const ptx::Instruction& instruction) {
  std::vector<uint32_t> targets;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == ptx::Operand::Kind::label) targets.push_back(operand.index);
    for (const ptx::Operand& part : operand.parts) {
      if (part.kind == ptx::Operand::Kind::label) targets.push_back(part.index);
    }
  }
  return targets;
}

}  // namespace

std::string_view opcode_of(const ptx::Instruction& instruction) {
  return std::string_view(instruction.mnemonic).substr(0, instruction.mnemonic.find('.'));
}

struct Layout::Graph {
  struct Node {
    Run run;
    std::vector<uint32_t> successors;
    std::vector<uint32_t> predecessors;
    uint32_t rank = 0;  // In reverse postorder.
    bool is_unclaimed = false;
  };

  explicit Graph(const ptx::Body& body) {
    const auto count = static_cast<uint32_t>(body.instructions.size());
    std::vector<bool> begins_run(count + 1);
    begins_run[0] = begins_run[count] = true;
    for (uint32_t index = 0; index < count; ++index) {
      if (!leaves_run(body.instructions[index])) continue;
      begins_run[index + 1] = true;
      for (const uint32_t target : targets_of(body.instructions[index])) begins_run[target] = true;
    }
    std::vector<uint32_t> node_at(count + 1);
    for (uint32_t index = 0; index <= count; ++index) {
      if (begins_run[index]) nodes.push_back({.run = {.begin = index}});
      nodes.back().run.end = std::min(index + 1, count);
      node_at[index] = nodes.size() - 1;
    }
    for (uint32_t index = 0; index + 1 < nodes.size(); ++index) {
      Node& node = nodes[index];
      const ptx::Instruction& last = body.instructions[node.run.end - 1];
      std::vector<uint32_t> targets = leaves_run(last) ? targets_of(last) : std::vector<uint32_t>{};
      if (!leaves_run(last) || last.guard) node.run.falls_to = targets.emplace_back(node.run.end);
      for (const uint32_t target : targets) {
        node.successors.push_back(node_at[target]);
        nodes[node_at[target]].predecessors.push_back(index);
      }
    }
  }

  std::vector<uint32_t> reverse_postorder() {
    std::vector<uint32_t> order;
    std::vector<bool> is_seen(nodes.size());
    std::vector<std::pair<uint32_t, size_t>> path{{0, 0}};
    is_seen[0] = true;
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == nodes[node].successors.size()) {
        order.push_back(node);
        path.pop_back();
      } else if (const uint32_t successor = nodes[node].successors[next++]; !is_seen[successor]) {
        is_seen[successor] = true;
        path.emplace_back(successor, 0);
      }
    }
    std::ranges::reverse(order);
    for (uint32_t rank = 0; rank < order.size(); ++rank) nodes[order[rank]].rank = rank;
    return order;
  }

  // Kosaraju's second pass: given in reverse postorder, the components come out in topological order.
  std::vector<std::vector<uint32_t>> components_of(const std::vector<uint32_t>& members) {
    for (const uint32_t member : members) nodes[member].is_unclaimed = true;
    std::vector<std::vector<uint32_t>> components;
    for (const uint32_t root : members) {
      if (!std::exchange(nodes[root].is_unclaimed, false)) continue;
      std::vector<uint32_t>& component = components.emplace_back(1, root);
      for (size_t next = 0; next < component.size(); ++next) {
        for (const uint32_t predecessor : nodes[component[next]].predecessors) {
          if (std::exchange(nodes[predecessor].is_unclaimed, false)) component.push_back(predecessor);
        }
      }
      std::ranges::sort(component, {}, [&](uint32_t node) { return nodes[node].rank; });
    }
    return components;
  }

  std::vector<Node> nodes;
};

Layout::Layout(const ptx::Body& body)
    : run_at_(body.instructions.size() + 1), latch_at_(body.instructions.size() + 1) {
  Graph graph(body);
  arrange(graph, graph.reverse_postorder(), 0);
}

void Layout::arrange(Graph& graph, const std::vector<uint32_t>& nodes, int depth) {
  if (depth > kDeepestLoop) throw ptx::Error("loops nest deeper than the limit of 256");
  for (std::vector<uint32_t>& component : graph.components_of(nodes)) {
    if (component.size() == 1) {
      append(graph.nodes[component[0]].run);
    } else {
      arrange_loop(graph, std::move(component), depth);
    }
  }
}

void Layout::arrange_loop(Graph& graph, std::vector<uint32_t> nodes, int depth) {
  const uint32_t header = nodes.front();
  const auto repeats = [&](uint32_t node) {
    return std::ranges::count(graph.nodes[node].successors, header) != 0;
  };
  const auto back_edges = std::ranges::count_if(nodes, repeats);
  const Graph::Node& source = graph.nodes[*std::ranges::find_if(nodes, repeats)];
  const uint32_t begin = graph.nodes[header].run.begin;
  append(graph.nodes[header].run);
  nodes.erase(nodes.begin());
  arrange(graph, nodes, depth + 1);

  const bool repeats_inner_loop = std::ranges::any_of(source.successors, [&](uint32_t successor) {
    return successor != header && std::ranges::find(nodes, successor) != nodes.end();
  });
  if (back_edges == 1 && !repeats_inner_loop) return;
  latch_at_[begin] = runs_.size();
  runs_.push_back({.falls_to = begin});
}

void Layout::append(const Run& run) {
  run_at_[run.begin] = runs_.size();
  runs_.push_back(run);
}

uint32_t Layout::target(uint32_t from_run, uint32_t instruction) const {
  const bool goes_back = run_at_[instruction] <= from_run;
  return goes_back && latch_at_[instruction] > from_run ? latch_at_[instruction] : run_at_[instruction];
}

}  // namespace warpcheck::machine
