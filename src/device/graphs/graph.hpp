// A graph's nodes and edges.
#pragma once

#include <set>

#include "device/handles.hpp"
#include "device/work.hpp"

namespace warpcheck::device {

enum class NodeType : uint8_t {
  empty,
  kernel,
  copy,
  fill,
  host,
  child_graph,
  wait_for_event,
  record_event,
  allocate,
  free,
  conditional,
  stream_values,  // Its child graph has the writes and the waits, one after another.
};

struct Node {
  NodeHandle handle;
  NodeType type = NodeType::empty;
  Work work;
  std::vector<void*> argument_pointers;  // For a program that asks for a kernel's arguments.
  std::shared_ptr<Graph> child;
  EventHandle event;
  bool is_enabled = true;
  std::map<int, std::array<std::byte, 64>> hints;  // A kernel's attributes that only tune a GPU.
  std::shared_ptr<void> description;     // What an API keeps to tell the program of the node's parameters.
  std::vector<NodeHandle> dependencies;  // In the order in which they were added.
  std::set<NodeHandle> dependents;
};

// The node that does this work.
Node node_of(Work work);

struct Graph {
  Node& operator[](NodeHandle handle);

  // The node must have its handle, and its dependencies must be distinct nodes of this graph.
  Node& add(Node node);
  void remove(NodeHandle handle);
  void add_edge(NodeHandle from, NodeHandle to);
  void remove_edge(NodeHandle from, NodeHandle to);

  // Each after its dependencies. Fails for a cycle.
  std::vector<Node*> in_order();
  // A copy of it and of its child graphs, whose nodes keep their handles.
  Graph snapshot() const;

  std::map<NodeHandle, Node> nodes;         // Handles grow in order of creation.
  std::map<NodeHandle, NodeHandle> clones;  // In a clone: its node for each of the original's.
  // A graph that allocates or frees memory has one instance at a time, and can be neither cloned nor cut.
  bool owns_memory = false;
  std::weak_ptr<Executable> latest_instance;
  std::multiset<std::shared_ptr<const void>> user_objects;  // One for each reference that it holds.
};

}  // namespace warpcheck::device
