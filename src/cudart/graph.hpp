#pragma once

#include "cudart/call_error.hpp"
#include "cudart/work.hpp"

namespace warpcheck::cudart {

struct Graph;

struct Node {
  cudaGraphNode_t handle = nullptr;
  cudaGraphNode_t original = nullptr;  // Of a node in a clone.
  cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
  Work work;
  std::vector<void*> argument_pointers;  // For a program that asks for a kernel's arguments.
  std::shared_ptr<Graph> child;
  cudaEvent_t event = nullptr;
  bool is_enabled = true;
  std::vector<cudaGraphNode_t> dependencies;
};

// Copying one makes an executable graph, whose nodes keep their handles.
struct Graph {
  std::vector<Node> nodes;  // In order of creation, and so of handle.

  Node& operator[](cudaGraphNode_t handle);
  // Each after its dependencies. Fails for a cycle.
  std::vector<size_t> in_order();
  size_t index_of(cudaGraphNode_t handle) { return &(*this)[handle] - nodes.data(); }
};

}  // namespace warpcheck::cudart
