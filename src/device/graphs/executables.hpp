// Instantiating, updating and launching graphs.
#pragma once

#include "device/call.hpp"
#include "device/graphs/graph.hpp"

namespace warpcheck::device {

struct InstanceOptions {
  bool frees_on_launch = false;  // Memory that the last launch left allocated is freed by the next.
  uint64_t flags = 0;            // As the program gave them. The others only tune a GPU's scheduling.
};

struct Executable {
  Graph graph;
  InstanceOptions options;
  std::map<NodeHandle, Node*> nodes;  // With those of child graphs.
  OperationPtr last_launch;

  Node& operator[](NodeHandle handle);
};

enum class UpdateResult : uint8_t { updated, topology_changed, node_type_changed };

ExecutableHandle instantiate(Call& call, GraphHandle graph, InstanceOptions options);
void destroy_executable(Call& call, ExecutableHandle handle);
Executable& executable_at(const Call& call, ExecutableHandle handle);

// Gives the target's nodes the parameters of the source's, if the two have the same shape.
UpdateResult update_graph(Graph& target, Graph& source);
void set_executable_parameters(Call& call, ExecutableHandle executable, NodeHandle node, Node fresh);
void enable_node(Call& call, ExecutableHandle executable, NodeHandle node, bool is_enabled);

void launch_graph(Call& call, ExecutableHandle executable, StreamHandle stream);

}  // namespace warpcheck::device
