// Graphs as wholes: their shape, and instantiating and launching them.
#include <fstream>
#include <iomanip>

#include "api/runtime/edges.hpp"
#include "api/runtime/nodes.hpp"
#include "device/graphs/user_objects.hpp"
#include "device/streams.hpp"

namespace warpcheck::runtime {
namespace {

// With no array, only counts. The count is the array's size, and then how much of it was filled.
template <class Nodes>
void give_nodes(const Nodes& nodes, NodeHandle* out, size_t* count) {
  const size_t room = given(count);
  *count = out != nullptr ? std::min(room, nodes.size()) : nodes.size();
  if (out != nullptr) std::fill(std::copy_n(nodes.begin(), *count, out), out + room, NodeHandle());
}

std::vector<NodeHandle> nodes_in(const Graph& graph, bool only_roots) {
  std::vector<NodeHandle> nodes;
  for (const auto& [handle, node] : graph.nodes) {
    if (!only_roots || node.dependencies.empty()) nodes.push_back(handle);
  }
  return nodes;
}

// CUDA 13 gave these calls data for each edge, just before their last parameter, which is a count.
template <auto Body, class Count, class... Leading>
void add_with_edges(Calls& calls, const std::string& name) {
  calls.add(name + "@12", [](Call& call, Leading... leading, Count count) { Body(call, leading..., count); });
  calls.add(name + "@13", [](Call& call, Leading... leading, cudaGraphEdgeData* edges, Count count) {
    if constexpr (!std::is_pointer_v<Count>) require_plain_edges(edges, count);
    Body(call, leading..., count);
    if constexpr (std::is_pointer_v<Count>)
      std::fill_n(edges, edges != nullptr ? *count : 0, cudaGraphEdgeData{});
  });
  calls.add_alias(name + "_v2", name + "@13");
}

template <void (Graph::*Change)(NodeHandle, NodeHandle)>
void change_edges(Call& call, GraphHandle handle, const NodeHandle* from, const NodeHandle* to,
                  size_t count) {
  Graph& graph = *graph_at(call, handle);
  for (size_t index = 0; index < count; ++index)
    (graph.*Change)(given_array(from, count)[index], given_array(to, count)[index]);
}

void get_edges(Call& call, GraphHandle graph, NodeHandle* from, NodeHandle* to, size_t* count) {
  std::vector<NodeHandle> sources;
  std::vector<NodeHandle> targets;
  for (const auto& [handle, node] : graph_at(call, graph)->nodes) {
    std::ranges::copy(node.dependencies, std::back_inserter(sources));
    targets.resize(sources.size(), handle);
  }
  give_nodes(sources, from, count);
  give_nodes(targets, to, count);
}

template <auto Neighbours>
void get_neighbours(Call& call, NodeHandle node, NodeHandle* out, size_t* count) {
  give_nodes(node_at(call, node).*Neighbours, out, count);
}

void add_shape_calls(Calls& calls) {
  using List = const NodeHandle*;
  add_with_edges<change_edges<&Graph::add_edge>, size_t, GraphHandle, List, List>(calls,
                                                                                  "cudaGraphAddDependencies");
  add_with_edges<change_edges<&Graph::remove_edge>, size_t, GraphHandle, List, List>(
      calls, "cudaGraphRemoveDependencies");
  add_with_edges<get_edges, size_t*, GraphHandle, NodeHandle*, NodeHandle*>(calls, "cudaGraphGetEdges");
  add_with_edges<get_neighbours<&Node::dependencies>, size_t*, NodeHandle, NodeHandle*>(
      calls, "cudaGraphNodeGetDependencies");
  add_with_edges<get_neighbours<&Node::dependents>, size_t*, NodeHandle, NodeHandle*>(
      calls, "cudaGraphNodeGetDependentNodes");
  calls.add("cudaGraphGetNodes", [](Call& call, GraphHandle graph, NodeHandle* out, size_t* count) {
    give_nodes(nodes_in(*graph_at(call, graph), false), out, count);
  });
  calls.add("cudaGraphGetRootNodes", [](Call& call, GraphHandle graph, NodeHandle* out, size_t* count) {
    give_nodes(nodes_in(*graph_at(call, graph), true), out, count);
  });
  calls.add("cudaGraphNodeFindInClone",
            [](Call& call, NodeHandle* out, NodeHandle original, GraphHandle handle) {
              Graph& clone = *graph_at(call, handle);
              require(clone.clones.contains(original));
              given(out) = clone[clone.clones[original]].handle;
            });
  calls.add("cudaGraphDestroyNode", [](Call& call, NodeHandle node) { destroy_node(call, node); });
}

// There is nothing to upload, and a launch from the device is refused when a kernel tries one.
InstanceOptions options_of(uint64_t flags) {
  require(flags < 2 * cudaGraphInstantiateFlagUseNodePriority);
  return {(flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0, flags};
}

void add_executable_calls(Calls& calls) {
  calls.add("cudaGraphInstantiate", [](Call& call, ExecutableHandle* out, GraphHandle graph, uint64_t flags) {
    require((flags & cudaGraphInstantiateFlagUpload) == 0);
    given(out) = instantiate(call, graph, options_of(flags));
  });
  calls.add_alias("cudaGraphInstantiateWithFlags", "cudaGraphInstantiate");
  calls.add("cudaGraphInstantiateWithParams",
            [](Call& call, ExecutableHandle* out, GraphHandle graph, cudaGraphInstantiateParams* parameters) {
              given(parameters).result_out = cudaGraphInstantiateError;
              parameters->errNode_out = nullptr;
              if ((parameters->flags & cudaGraphInstantiateFlagUpload) != 0)
                stream_at(call, {address_of(parameters->uploadStream)});
              given(out) = instantiate(call, graph, options_of(parameters->flags));
              parameters->result_out = cudaGraphInstantiateSuccess;
            });
  calls.add("cudaGraphExecGetFlags", [](Call& call, ExecutableHandle executable, uint64_t* flags) {
    given(flags) = executable_at(call, executable).options.flags & ~uint64_t{cudaGraphInstantiateFlagUpload};
  });
  calls.add("cudaGraphExecDestroy",
            [](Call& call, ExecutableHandle executable) { destroy_executable(call, executable); });
  calls.add("cudaGraphUpload", [](Call& call, ExecutableHandle executable, StreamHandle stream) {
    executable_at(call, executable);
    stream_at(call, stream);
  });
  calls.add(
      "cudaGraphLaunch",
      [](Call& call, ExecutableHandle executable, StreamHandle stream) {
        launch_graph(call, executable, stream);
      },
      kLaunches);
  calls.add("cudaGraphExecUpdate", [](Call& call, ExecutableHandle executable, GraphHandle graph,
                                      cudaGraphExecUpdateResultInfo* info) {
    given(info) = {};
    update_executable(call, executable, graph, info->result);
  });
}

// A graph's memory is reserved only while it is used.
ByteCount& graph_memory_count(Call& call, int device, unsigned attribute) {
  require(attribute <= cudaGraphMemAttrReservedMemHigh);
  return graph_memory_used(call, device);
}

bool is_high_mark(unsigned attribute) {
  return attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
}

void add_graph_memory_calls(Calls& calls) {
  calls.add("cudaDeviceGetGraphMemAttribute",
            [](Call& call, int device, unsigned attribute, uint64_t* bytes) {
              const ByteCount& count = graph_memory_count(call, device, attribute);
              given(bytes) = is_high_mark(attribute) ? count.highest : count.current;
            });
  calls.add("cudaDeviceSetGraphMemAttribute",
            [](Call& call, int device, unsigned attribute, const uint64_t* bytes) {
              require(is_high_mark(attribute) && given(bytes) == 0);
              graph_memory_count(call, device, attribute).reset_highest();
            });
  calls.add("cudaDeviceGraphMemTrim", [](Call& call, int device) { call.checked_device(device); });
}

void add_user_object_calls(Calls& calls) {
  calls.add("cudaUserObjectCreate", [](Call& call, UserObjectHandle* object, void* data,
                                       cudaHostFn_t destructor, unsigned references, unsigned flags) {
    require(flags == cudaUserObjectNoDestructorSync && object != nullptr);
    *object = create_user_object(call, {destructor, data}, references);
  });
  calls.add("cudaUserObjectRetain", [](Call& call, UserObjectHandle object, unsigned references) {
    retain_user_object(call, object, references);
  });
  calls.add("cudaUserObjectRelease", [](Call& call, UserObjectHandle object, unsigned references) {
    release_user_object(call, object, references);
  });
  calls.add("cudaGraphRetainUserObject",
            [](Call& call, GraphHandle graph, UserObjectHandle object, unsigned references, unsigned flags) {
              require(flags <= cudaGraphUserObjectMove);
              retain_for_graph(call, graph, object, references);
              if (flags != 0) release_user_object(call, object, references);
            });
  calls.add("cudaGraphReleaseUserObject",
            [](Call& call, GraphHandle graph, UserObjectHandle object, unsigned references) {
              release_for_graph(call, graph, object, references);
            });
}

// The flags ask for details, which are left out.
void print_as_dot(const Graph& graph, const char* path) {
  std::ofstream file(&given(path));
  file << "digraph dot {\n";
  for (const auto& [handle, node] : graph.nodes) {
    const auto* kernel = std::get_if<KernelWork>(&node.work.what);
    const std::string_view label = kernel != nullptr ? kernel->symbol->name : node.work.call;
    file << "node_" << handle.value << " [label=" << std::quoted(label) << "];\n";
    for (const NodeHandle from : node.dependencies)
      file << "node_" << from.value << " -> node_" << handle.value << ";\n";
  }
  require(static_cast<bool>(file << "}\n" << std::flush), Error::operating_system);
}

}  // namespace

void update_executable(Call& call, ExecutableHandle executable, GraphHandle graph,
                       cudaGraphExecUpdateResult& result) {
  constexpr std::array kResults{cudaGraphExecUpdateSuccess, cudaGraphExecUpdateErrorTopologyChanged,
                                cudaGraphExecUpdateErrorNodeTypeChanged};
  const UpdateResult outcome = update_graph(executable_at(call, executable).graph, *graph_at(call, graph));
  result = kResults.at(static_cast<size_t>(outcome));
  // Programs try an update and instantiate afresh when it fails, so that is no cause for a warning.
  if (outcome != UpdateResult::updated) throw CallError{Error::graph_update_failed, true};
}

void add_graph_calls(Calls& calls) {
  calls.add("cudaGraphCreate", [](Call& call, GraphHandle* graph, unsigned flags) {
    require(flags == 0);
    given(graph) = create_graph(call);
  });
  calls.add("cudaGraphDestroy", [](Call& call, GraphHandle graph) { destroy_graph(call, graph); });
  calls.add("cudaGraphClone",
            [](Call& call, GraphHandle* copy, GraphHandle graph) { given(copy) = clone_graph(call, graph); });
  calls.add("cudaGraphDebugDotPrint", [](Call& call, GraphHandle graph, const char* path) {
    print_as_dot(*graph_at(call, graph), path);
  });
  add_user_object_calls(calls);
  add_shape_calls(calls);
  add_executable_calls(calls);
  add_graph_memory_calls(calls);
}

}  // namespace warpcheck::runtime
