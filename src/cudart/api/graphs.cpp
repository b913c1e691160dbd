// Graphs as wholes: their shape, and instantiating and launching them.
#include "cudart/api/graphs.hpp"

#include "cudart/api/conditions.hpp"
#include "cudart/calls.hpp"

namespace warpcheck::cudart {
namespace {

using NodeList = std::vector<cudaGraphNode_t>;

struct Executables : Handles<Executable, cudaGraphExec_t> {
  Executables() : Handles(cudaErrorInvalidValue) {}
};

Graph& graph_at(const Call& call, cudaGraph_t handle) { return call.context().graphs[handle]; }

Graph& owner_of(const Call& call, cudaGraphNode_t node) {
  for (const auto& [handle, graph] : call.context().graphs) {
    if (std::ranges::binary_search(graph->nodes, node, {}, &Node::handle)) return *graph;
  }
  throw CallError{cudaErrorInvalidValue};
}

// Such a graph has one instance at a time, and can be neither cloned nor cut.
bool owns_memory(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return std::holds_alternative<LifetimeWork>(node.work.what); });
}

cudaGraphExec_t instantiate(Call& call, cudaGraph_t handle, uint64_t flags) {
  Graph& graph = graph_at(call, handle);
  require(flags < 2 * cudaGraphInstantiateFlagUseNodePriority);
  auto& executables = call.context().state<Executables>();
  const auto is_instance = [&](const auto& entry) { return entry.second->source == handle; };
  require(!owns_memory(graph) || std::none_of(executables.begin(), executables.end(), is_instance),
          cudaErrorNotSupported);
  return executables.add(Executable{deep_copy(graph), graph.in_order(), flags, handle});
}

// A graph cannot be launched again while memory that it allocated is still to be freed.
void note_lifetimes(Context& context, const Executable& executable) {
  const bool frees_first = (executable.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  for (const size_t index : executable.order) {
    const auto* lifetime = std::get_if<LifetimeWork>(&executable.graph.nodes[index].work.what);
    if (lifetime == nullptr) continue;
    bool& is_allocated = context.graph_memory[lifetime->address].is_allocated;
    require(lifetime->frees || frees_first || !is_allocated);
    is_allocated = !lifetime->frees;
  }
}

OperationPtr issue_graph(Call& call, const Stream& stream, Graph& graph, const std::vector<size_t>& order,
                         const std::vector<OperationPtr>& before);

// What to issue depends on the device, so the launch waits for it. The program learns nothing from that wait.
OperationPtr issue_conditional(Call& call, const Stream& stream, const Node& node,
                               std::vector<OperationPtr> before) {
  Executor& executor = call.context().executor;
  for (;;) {
    OperationPtr read = executor.issue({node.work, stream.device, stream.priority, stream.name}, before);
    executor.wait_for(call.lock(), *read);
    Graph* body = chosen_body(call, node);
    if (body == nullptr || executor.failure_on(stream.device) != machine::Failure::none) return read;
    before = {issue_graph(call, stream, *body, body->in_order(), {read})};
    if (!is_loop(call, node)) return before[0];
  }
}

// Returns an operation that follows all of the graph's.
OperationPtr issue_graph(Call& call, const Stream& stream, Graph& graph, const std::vector<size_t>& order,
                         const std::vector<OperationPtr>& before) {
  Context& context = call.context();
  const auto issue = [&](Work work, std::span<const OperationPtr> predecessors) {
    const auto* kernel = std::get_if<KernelWork>(&work.what);
    const int device = kernel != nullptr ? kernel->config.device : stream.device;
    return context.executor.issue({std::move(work), device, stream.priority, stream.name}, predecessors);
  };
  std::vector<OperationPtr> operations(graph.nodes.size());
  for (const size_t index : order) {
    const Node& node = graph.nodes[index];
    std::vector<OperationPtr> predecessors = node.dependencies.empty() ? before : std::vector<OperationPtr>();
    for (const cudaGraphNode_t dependency : node.dependencies)
      predecessors.push_back(operations[graph.index_of(dependency)]);
    if (node.type == cudaGraphNodeTypeWaitEvent)
      predecessors.push_back(context.events[node.event].point.operation);
    operations[index] =
        node.type == cudaGraphNodeTypeConditional ? issue_conditional(call, stream, node, predecessors)
        : node.child ? issue_graph(call, stream, *node.child, node.child->in_order(), predecessors)
                     : issue(node.is_enabled ? node.work : Work(), predecessors);
    if (node.type == cudaGraphNodeTypeEventRecord) context.events[node.event].point = {operations[index]};
  }
  return issue({}, operations.empty() ? before : operations);
}

void launch(Call& call, Executable& executable, Stream& stream) {
  if (stream.end.capture)
    return call.capture(stream, {.type = cudaGraphNodeTypeGraph,
                                 .child = std::make_shared<Graph>(deep_copy(executable.graph))});
  std::vector<OperationPtr> before = call.predecessors_on(stream);
  before.push_back(executable.last_launch);
  note_lifetimes(call.context(), executable);
  std::vector<Work> resets;
  find_resets(call, executable.graph, resets);
  for (Work& reset : resets)
    before = {call.context().executor.issue({std::move(reset), stream.device, stream.priority, stream.name},
                                            before)};
  const OperationPtr end = issue_graph(call, stream, executable.graph, executable.order, before);
  stream.end.operation = executable.last_launch = end;
  call.context().executor.start(call.lock(), *end);
}

cudaGraphExecUpdateResult update(Executable& executable, Graph& source) {
  Graph& own = executable.graph;
  if (own.nodes.size() != source.nodes.size()) return cudaGraphExecUpdateErrorTopologyChanged;
  for (size_t index = 0; index < own.nodes.size(); ++index) {
    const auto is_same = [&](cudaGraphNode_t old, cudaGraphNode_t fresh) {
      return own.index_of(old) == source.index_of(fresh);
    };
    if (!std::ranges::equal(own.nodes[index].dependencies, source.nodes[index].dependencies, is_same))
      return cudaGraphExecUpdateErrorTopologyChanged;
    if (own.nodes[index].type != source.nodes[index].type) return cudaGraphExecUpdateErrorNodeTypeChanged;
  }
  Graph fresh = deep_copy(source);
  for (size_t index = 0; index < own.nodes.size(); ++index) {
    Node& node = own.nodes[index];
    std::tie(node.work, node.child, node.event) =
        std::tie(fresh.nodes[index].work, fresh.nodes[index].child, fresh.nodes[index].event);
  }
  return cudaGraphExecUpdateSuccess;
}

cudaGraph_t clone(Call& call, const Graph& original) {
  require(!owns_memory(original), cudaErrorNotSupported);
  Graph copy = deep_copy(original);
  NodeList handles;
  for (size_t index = 0; index < copy.nodes.size(); ++index)
    handles.push_back(reinterpret_cast<cudaGraphNode_t>(++call.context().last_id * 16));
  for (Node& node : copy.nodes) {
    for (cudaGraphNode_t& dependency : node.dependencies) dependency = handles[copy.index_of(dependency)];
  }
  for (size_t index = 0; index < handles.size(); ++index)
    copy.nodes[index].original = std::exchange(copy.nodes[index].handle, handles[index]);
  return call.context().graphs.add(std::move(copy));
}

// With no array, only counts. The count is the array's size, and then how much of it was filled.
void give_nodes(const NodeList& nodes, cudaGraphNode_t* out, size_t* count) {
  for (size_t index = 0; out != nullptr && index < given(count); ++index)
    out[index] = index < nodes.size() ? nodes[index] : nullptr;
  given(count) = out != nullptr ? std::min(*count, nodes.size()) : nodes.size();
}

template <class Predicate>
NodeList nodes_where(const Graph& graph, Predicate predicate) {
  NodeList nodes;
  for (const Node& node : graph.nodes) {
    if (predicate(node)) nodes.push_back(node.handle);
  }
  return nodes;
}

// CUDA 13 gave these calls data for each edge, just before their last parameter. It only tunes overlap.
template <class Body, class... Leading>
void add_with_edges(Calls& calls, const std::string& name) {
  using Count = typename Body::Count;
  calls.add((name + "@12").c_str(),
            [](Call& call, Leading... leading, Count count) { Body()(call, leading..., count); });
  calls.add((name + "@13").c_str(),
            [](Call& call, Leading... leading, cudaGraphEdgeData* edges, Count count) {
              Body()(call, leading..., count);
              if constexpr (std::is_pointer_v<Count>)
                std::fill_n(edges, edges != nullptr ? *count : 0, cudaGraphEdgeData{});
            });
  calls.add_alias((name + "_v2").c_str(), (name + "@13").c_str());
}

template <bool Adds>
struct ChangeEdges {
  using Count = size_t;
  void operator()(Call& call, cudaGraph_t handle, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                  size_t count) const {
    Graph& graph = graph_at(call, handle);
    for (size_t index = 0; index < count; ++index) {
      NodeList& dependencies = graph[(&given(to))[index]].dependencies;
      const cudaGraphNode_t source = graph[(&given(from))[index]].handle;
      require(source != to[index] && (std::ranges::count(dependencies, source) == 0) == Adds);
      std::erase(dependencies, source);
      if (Adds) dependencies.push_back(source);
    }
  }
};

struct GetEdges {
  using Count = size_t*;
  void operator()(Call& call, cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                  size_t* count) const {
    NodeList sources;
    NodeList targets;
    for (const Node& node : graph_at(call, graph).nodes) {
      std::ranges::copy(node.dependencies, std::back_inserter(sources));
      targets.resize(sources.size(), node.handle);
    }
    give_nodes(sources, from, count);
    give_nodes(targets, to, count);
  }
};

template <bool Follows>
struct GetNeighbours {
  using Count = size_t*;
  void operator()(Call& call, cudaGraphNode_t node, cudaGraphNode_t* out, size_t* count) const {
    const auto follows = [&](const Node& other) { return std::ranges::count(other.dependencies, node) != 0; };
    give_nodes(Follows ? nodes_where(owner_of(call, node), follows) : node_at(call, node).dependencies, out,
               count);
  }
};

void add_shape_calls(Calls& calls) {
  add_with_edges<ChangeEdges<true>, cudaGraph_t, const cudaGraphNode_t*, const cudaGraphNode_t*>(
      calls, "cudaGraphAddDependencies");
  add_with_edges<ChangeEdges<false>, cudaGraph_t, const cudaGraphNode_t*, const cudaGraphNode_t*>(
      calls, "cudaGraphRemoveDependencies");
  add_with_edges<GetEdges, cudaGraph_t, cudaGraphNode_t*, cudaGraphNode_t*>(calls, "cudaGraphGetEdges");
  add_with_edges<GetNeighbours<false>, cudaGraphNode_t, cudaGraphNode_t*>(calls,
                                                                          "cudaGraphNodeGetDependencies");
  add_with_edges<GetNeighbours<true>, cudaGraphNode_t, cudaGraphNode_t*>(calls,
                                                                         "cudaGraphNodeGetDependentNodes");
  calls.add("cudaGraphGetNodes", [](Call& call, cudaGraph_t graph, cudaGraphNode_t* out, size_t* count) {
    give_nodes(nodes_where(graph_at(call, graph), [](const Node&) { return true; }), out, count);
  });
  calls.add("cudaGraphGetRootNodes", [](Call& call, cudaGraph_t graph, cudaGraphNode_t* out, size_t* count) {
    give_nodes(nodes_where(graph_at(call, graph), [](const Node& node) { return node.dependencies.empty(); }),
               out, count);
  });
  calls.add("cudaGraphNodeFindInClone",
            [](Call& call, cudaGraphNode_t* out, cudaGraphNode_t original, cudaGraph_t graph) {
              const NodeList found = nodes_where(graph_at(call, graph),
                                                 [&](const Node& node) { return node.original == original; });
              require(found.size() == 1);
              given(out) = found[0];
            });
  calls.add("cudaGraphDestroyNode", [](Call& call, cudaGraphNode_t handle) {
    Graph& graph = owner_of(call, handle);
    require(!owns_memory(graph), cudaErrorNotSupported);
    std::erase_if(graph.nodes, [&](const Node& node) { return node.handle == handle; });
    for (Node& node : graph.nodes) std::erase(node.dependencies, handle);
  });
}

void add_executable_calls(Calls& calls) {
  calls.add("cudaGraphInstantiate", [](Call& call, cudaGraphExec_t* out, cudaGraph_t graph, uint64_t flags) {
    given(out) = instantiate(call, graph, flags);
  });
  calls.add_alias("cudaGraphInstantiateWithFlags", "cudaGraphInstantiate");
  calls.add("cudaGraphInstantiateWithParams",
            [](Call& call, cudaGraphExec_t* out, cudaGraph_t graph, cudaGraphInstantiateParams* parameters) {
              given(out) = instantiate(call, graph, given(parameters).flags);
              parameters->result_out = cudaGraphInstantiateSuccess;
            });
  calls.add("cudaGraphExecGetFlags", [](Call& call, cudaGraphExec_t executable, uint64_t* flags) {
    given(flags) = executable_at(call, executable).flags;
  });
  calls.add("cudaGraphExecDestroy", [](Call& call, cudaGraphExec_t executable) {
    call.context().state<Executables>().remove(executable);
  });
  calls.add("cudaGraphUpload",
            [](Call& call, cudaGraphExec_t executable) { executable_at(call, executable); });
  calls.add("cudaGraphLaunch", [](Call& call, cudaGraphExec_t executable, cudaStream_t stream) {
    launch(call, executable_at(call, executable), call.stream(stream));
  });
  calls.add("cudaGraphExecUpdate", [](Call& call, cudaGraphExec_t executable, cudaGraph_t graph,
                                      cudaGraphExecUpdateResultInfo* info) {
    given(info) = {update(executable_at(call, executable), graph_at(call, graph))};
    // Programs try an update and instantiate afresh when it fails, so that is no cause for a warning.
    if (info->result != cudaGraphExecUpdateSuccess) throw CallError{cudaErrorGraphExecUpdateFailure, true};
  });
}

}  // namespace

Executable& executable_at(const Call& call, cudaGraphExec_t handle) {
  return call.context().state<Executables>()[handle];
}

Node& node_at(const Call& call, cudaGraphNode_t handle) { return owner_of(call, handle)[handle]; }

Graph deep_copy(const Graph& graph) {
  Graph copy = graph;
  for (Node& node : copy.nodes) {
    if (node.child) node.child = std::make_shared<Graph>(deep_copy(*node.child));
  }
  return copy;
}

void add_graph_calls(Calls& calls) {
  calls.add("cudaGraphCreate", [](Call& call, cudaGraph_t* graph, unsigned flags) {
    require(flags == 0);
    given(graph) = call.context().graphs.add(Graph());
  });
  calls.add("cudaGraphDestroy", [](Call& call, cudaGraph_t graph) { call.context().graphs.remove(graph); });
  calls.add("cudaGraphClone", [](Call& call, cudaGraph_t* copy, cudaGraph_t graph) {
    given(copy) = clone(call, graph_at(call, graph));
  });
  add_shape_calls(calls);
  add_executable_calls(calls);
}

}  // namespace warpcheck::cudart
