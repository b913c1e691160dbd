#include "cudart/api/conditions.hpp"

#include "cudart/api/allocations.hpp"

namespace warpcheck::cudart {
namespace {

struct Condition {
  std::optional<uint32_t> default_value;
  cudaGraphConditionalNodeType type = cudaGraphCondTypeIf;
  std::vector<cudaGraph_t> bodies;
  uint32_t value_read = 0;
};

struct Conditions : std::map<uint64_t, Condition> {};

uint64_t handle_of(const Node& node) { return std::get<CopyWork>(node.work.what).from.address; }
Condition& condition_of(Call& call, const Node& node) {
  return call.context().state<Conditions>().at(handle_of(node));
}

}  // namespace

Node conditional_node(Call& call, cudaConditionalNodeParams& parameters) {
  auto& conditions = call.context().state<Conditions>();
  const auto found = conditions.find(parameters.handle);
  require(found != conditions.end() && found->second.bodies.empty() && parameters.size != 0);
  require(parameters.type == cudaGraphCondTypeSwitch ||
          parameters.size <= (parameters.type == cudaGraphCondTypeIf ? 2 : 1));
  Condition& condition = found->second;
  condition.type = parameters.type;
  const auto bodies = std::make_shared<Graph>();
  for (unsigned index = 0; index < parameters.size; ++index) {
    const auto body = std::make_shared<Graph>();
    condition.bodies.push_back(call.context().graphs.add(body));
    call.add_node(*bodies, {.type = cudaGraphNodeTypeGraph, .child = body});
  }
  parameters.phGraph_out = condition.bodies.data();
  const CopyWork read{{address_of(&condition.value_read)}, {parameters.handle}, {sizeof(uint32_t)}};
  Work work = call.work(read);
  work.call = "a conditional node";
  return {.type = cudaGraphNodeTypeConditional, .work = std::move(work), .child = bodies};
}

void find_resets(Call& call, const Graph& graph, std::vector<Work>& resets) {
  for (const Node& node : graph.nodes) {
    if (node.child) find_resets(call, *node.child, resets);
    if (node.type != cudaGraphNodeTypeConditional) continue;
    if (const std::optional<uint32_t> value = condition_of(call, node).default_value)
      resets.push_back(call.work(FillWork{{handle_of(node)}, {sizeof *value}, *value, sizeof *value}));
  }
}

Graph* chosen_body(Call& call, const Node& node) {
  const Condition& condition = condition_of(call, node);
  const uint32_t value = condition.value_read;
  const size_t index = condition.type == cudaGraphCondTypeSwitch ? value : value != 0 ? 0 : 1;
  return index < node.child->nodes.size() ? node.child->nodes[index].child.get() : nullptr;
}

bool is_loop(Call& call, const Node& node) { return condition_of(call, node).type == cudaGraphCondTypeWhile; }

void add_condition_calls(Calls& calls) {
  calls.add("cudaGraphConditionalHandleCreate", [](Call& call, uint64_t* handle, cudaGraph_t graph,
                                                   unsigned default_value, unsigned flags) {
    call.context().graphs[graph];
    require(flags <= cudaGraphCondAssignDefault);
    const machine::Allocation* word = call.memory().allocate(
        {.kind = machine::MemoryKind::variable, .size = sizeof(uint32_t), .device = call.device_index()});
    require(word != nullptr, cudaErrorMemoryAllocation);
    given(handle) = word->region.address;
    call.context().state<Conditions>()[*handle] = {flags != 0 ? std::optional(default_value) : std::nullopt};
  });
}

}  // namespace warpcheck::cudart
