#pragma once

#include "cudart/call.hpp"

namespace warpcheck::cudart {

struct Executable {
  Graph graph;
  std::vector<size_t> order;
  uint64_t flags = 0;
  cudaGraph_t source = nullptr;
  OperationPtr last_launch;
};

Executable& executable_at(const Call& call, cudaGraphExec_t handle);

// In whichever graph has it.
Node& node_at(const Call& call, cudaGraphNode_t handle);

// With copies of its child graphs, and the same handles for its nodes.
Graph deep_copy(const Graph& graph);

}  // namespace warpcheck::cudart
