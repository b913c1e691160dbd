// The calls that every kind of graph node has, for the table of either API.
#pragma once

#include "api/runtime/calls.hpp"
#include "device/graphs/building.hpp"
#include "device/graphs/executables.hpp"

namespace warpcheck::runtime {

Node kernel_node(Call& call, const cudaKernelNodeParams* parameters);
cudaKernelNodeParams parameters_of_kernel(Node& node);
Node any_node(Call& call, cudaGraphNodeParams* parameters);
cudaGraphNodeType type_of(const Node& node);
void update_executable(Call& call, ExecutableHandle executable, GraphHandle graph,
                       cudaGraphExecUpdateResult& result);

inline NodeHandle insert(Call& call, GraphHandle graph, std::span<const NodeHandle> dependencies, Node node) {
  node.dependencies.assign(dependencies.begin(), dependencies.end());
  return add_node(call, graph_at(call, graph), std::move(node));
}

// The calls that add a node, change it, and change it in an executable graph. A null name is left out.
template <auto Make, class... Parameters>
void add_kind(auto& calls, const char* add, const char* set, const char* set_in_executable) {
  calls.add(add, [](Call& call, NodeHandle* out, GraphHandle graph, const NodeHandle* dependencies,
                    size_t count, Parameters... arguments) {
    given(out) = insert(call, graph, given_array(dependencies, count), Make(call, arguments...));
  });
  if (set != nullptr) {
    calls.add(set, [](Call& call, NodeHandle node, Parameters... arguments) {
      set_parameters(node_at(call, node), Make(call, arguments...));
    });
  }
  if (set_in_executable != nullptr) {
    calls.add(set_in_executable,
              [](Call& call, ExecutableHandle executable, NodeHandle node, Parameters... arguments) {
                set_executable_parameters(call, executable, node, Make(call, arguments...));
              });
  }
}

template <NodeType Type, auto Get>
void add_getter(auto& calls, const char* name) {
  calls.add(name, [](Call& call, NodeHandle handle, std::invoke_result_t<decltype(Get), Node&>* out) {
    Node& node = node_at(call, handle);
    require(node.type == Type);
    given(out) = Get(node);
  });
}

}  // namespace warpcheck::runtime
