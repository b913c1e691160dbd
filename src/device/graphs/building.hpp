// The graphs that a program holds handles to, and the making and changing of their nodes.
#pragma once

#include "device/graphs/graph.hpp"
#include "device/memory/pools.hpp"

namespace warpcheck::device {

GraphHandle create_graph(Call& call);
// Gives the program a handle to a graph that belongs to a node.
GraphHandle expose_graph(Call& call, std::shared_ptr<Graph> graph);
GraphHandle clone_graph(Call& call, GraphHandle original);
void destroy_graph(Call& call, GraphHandle handle);
const std::shared_ptr<Graph>& graph_at(const Call& call, GraphHandle handle);

NodeHandle add_node(Call& call, const std::shared_ptr<Graph>& graph, Node node);
void destroy_node(Call& call, NodeHandle handle);
// In whichever graph has it.
Node& node_at(const Call& call, NodeHandle handle);
// Gives a node the parameters of a fresh one of the same type.
void set_parameters(Node& node, Node fresh);

// The child is a clone, unless the program gives up the graph itself.
Node child_graph_node(Call& call, GraphHandle child, bool takes_ownership = false);
Node event_node(Call& call, NodeType type, EventHandle event);
Node allocation_node(Call& call, int device, size_t size, std::span<const AccessGrant> grants);
Node free_node(Call& call, const void* pointer);

}  // namespace warpcheck::device
