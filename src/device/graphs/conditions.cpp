#include "device/graphs/conditions.hpp"

#include "device/graphs/building.hpp"

namespace warpcheck::device {
namespace {

struct Condition {
  std::optional<uint32_t> default_value;
  ConditionalType type = ConditionalType::if_else;
  std::vector<GraphHandle> bodies;
  uint32_t value_read = 0;
};

struct Conditions : std::map<uint64_t, Condition> {};

uint64_t word_of(const Node& node) { return std::get<CopyWork>(node.work.what).from.address; }

Condition& condition_at(Call& call, uint64_t word) {
  auto& conditions = call.platform().state<Conditions>();
  require(conditions.contains(word));
  return conditions[word];
}

}  // namespace

uint64_t create_condition(Call& call, GraphHandle graph, std::optional<uint32_t> default_value) {
  graph_at(call, graph);
  const machine::Allocation* word = call.memory().allocate(
      {.kind = machine::MemoryKind::variable, .size = sizeof(uint32_t), .device = call.device()});
  require(word != nullptr, Error::out_of_memory);
  call.platform().state<Conditions>()[word->region.address] = {default_value};
  return word->region.address;
}

Node conditional_node(Call& call, uint64_t word, ConditionalType type, unsigned body_count) {
  Condition& condition = condition_at(call, word);
  require(condition.bodies.empty() && body_count != 0);
  require(type == ConditionalType::switch_on_value ||
          body_count <= (type == ConditionalType::if_else ? 2 : 1));
  condition.type = type;
  const auto bodies = std::make_shared<Graph>();
  for (unsigned index = 0; index < body_count; ++index) {
    condition.bodies.push_back(create_graph(call));
    add_node(call, bodies, child_graph_node(call, condition.bodies.back(), true));
  }
  Work work = call.work(CopyWork{{address_of(&condition.value_read)}, {word}, {sizeof(uint32_t)}});
  work.call = "a conditional node";
  return {.type = NodeType::conditional, .work = std::move(work), .child = bodies};
}

GraphHandle* bodies_of_condition(Call& call, uint64_t word) { return condition_at(call, word).bodies.data(); }

void find_resets(Call& call, const Graph& graph, std::vector<Work>& resets) {
  for (const auto& [handle, node] : graph.nodes) {
    if (node.child) find_resets(call, *node.child, resets);
    if (node.type != NodeType::conditional) continue;
    if (const std::optional<uint32_t> value = condition_at(call, word_of(node)).default_value)
      resets.push_back(call.work(FillWork{{word_of(node)}, {sizeof *value}, *value, sizeof *value}));
  }
}

Graph* chosen_body(Call& call, const Node& node) {
  const Condition& condition = condition_at(call, word_of(node));
  const uint32_t value = condition.value_read;
  const uint32_t index = condition.type == ConditionalType::switch_on_value ? value : value != 0 ? 0 : 1;
  const auto& bodies = node.child->nodes;
  return index < bodies.size() ? std::next(bodies.begin(), index)->second.child.get() : nullptr;
}

bool is_loop(Call& call, const Node& node) {
  return condition_at(call, word_of(node)).type == ConditionalType::loop;
}

}  // namespace warpcheck::device
