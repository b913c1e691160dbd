#include "device/graphs/building.hpp"

namespace warpcheck::device {
namespace {

struct Graphs {
  Handles<Graph> all{Error::invalid_value};
  std::map<NodeHandle, std::weak_ptr<Graph>> owners;
};

Graphs& graphs_of(const Call& call) { return call.platform().state<Graphs>(); }

std::shared_ptr<Graph> owner_of(const Call& call, NodeHandle node) {
  const auto found = graphs_of(call).owners.find(node);
  std::shared_ptr<Graph> owner = found != graphs_of(call).owners.end() ? found->second.lock() : nullptr;
  require(owner != nullptr);
  return owner;
}

void forget_nodes_of(Call& call, const Graph& graph) {
  for (const auto& [handle, node] : graph.nodes) {
    graphs_of(call).owners.erase(handle);
    if (node.child) forget_nodes_of(call, *node.child);
  }
}

std::shared_ptr<Graph> clone_of(Call& call, const Graph& original) {
  require(!original.owns_memory, Error::not_supported);
  auto clone = std::make_shared<Graph>();
  clone->user_objects = original.user_objects;
  for (const auto& [handle, node] : original.nodes) {
    clone->clones[handle] = add_node(call, clone,
                                     {.type = node.type,
                                      .work = node.work,
                                      .child = node.child ? clone_of(call, *node.child) : nullptr,
                                      .event = node.event,
                                      .hints = node.hints,
                                      .description = node.description});
  }
  for (const auto& [handle, node] : original.nodes) {
    for (const NodeHandle dependency : node.dependencies)
      clone->add_edge(clone->clones[dependency], clone->clones[handle]);
  }
  return clone;
}

}  // namespace

GraphHandle create_graph(Call& call) { return expose_graph(call, std::make_shared<Graph>()); }

GraphHandle expose_graph(Call& call, std::shared_ptr<Graph> graph) {
  return graphs_of(call).all.add(std::move(graph));
}

GraphHandle clone_graph(Call& call, GraphHandle original) {
  return expose_graph(call, clone_of(call, *graph_at(call, original)));
}

void destroy_graph(Call& call, GraphHandle handle) {
  const std::shared_ptr<Graph>& graph = graph_at(call, handle);
  if (graph.use_count() == 1) forget_nodes_of(call, *graph);
  graphs_of(call).all.remove(handle);
}

const std::shared_ptr<Graph>& graph_at(const Call& call, GraphHandle handle) {
  return graphs_of(call).all.share(handle);
}

NodeHandle add_node(Call& call, const std::shared_ptr<Graph>& graph, Node node) {
  node.handle = {++call.platform().last_id * 16};
  graph->owns_memory = graph->owns_memory || (node.child && node.child->owns_memory);
  const NodeHandle handle = graph->add(std::move(node)).handle;
  graphs_of(call).owners[handle] = graph;
  return handle;
}

void destroy_node(Call& call, NodeHandle handle) {
  owner_of(call, handle)->remove(handle);
  graphs_of(call).owners.erase(handle);
}

Node& node_at(const Call& call, NodeHandle handle) { return (*owner_of(call, handle))[handle]; }

void set_parameters(Node& node, Node fresh) {
  require(node.type == fresh.type);
  // Being cooperative is an attribute of a kernel node, and none of its parameters.
  if (auto* kernel = std::get_if<KernelWork>(&fresh.work.what);
      kernel != nullptr && std::get<KernelWork>(node.work.what).is_cooperative) {
    require(kernel->config.grid.count() <= kernel->config.most_resident_blocks,
            Error::cooperative_grid_too_large);
    kernel->is_cooperative = true;
  }
  // So are its clusters.
  if (auto* kernel = std::get_if<KernelWork>(&fresh.work.what);
      kernel != nullptr && !kernel->config.has_explicit_clusters) {
    const KernelWork& old = std::get<KernelWork>(node.work.what);
    if (old.kernel->function().cluster_shape.empty()) {
      for (size_t axis = 0; axis < 3; ++axis)
        require(kernel->config.grid[axis] % old.config.cluster[axis] == 0, Error::invalid_cluster_size);
      kernel->config.cluster = old.config.cluster;
      kernel->config.has_explicit_clusters = old.config.has_explicit_clusters;
    }
  }
  node.work = std::move(fresh.work);
  node.child = std::move(fresh.child);
  node.event = fresh.event;
  node.description = std::move(fresh.description);
}

Node child_graph_node(Call& call, GraphHandle child, bool takes_ownership) {
  const std::shared_ptr<Graph>& graph = graph_at(call, child);
  return {.type = NodeType::child_graph, .child = takes_ownership ? graph : clone_of(call, *graph)};
}

Node event_node(Call& call, NodeType type, EventHandle event) {
  require(call.platform().events.contains(event), Error::invalid_handle);
  return {.type = type, .event = event};
}

Node allocation_node(Call& call, int device, size_t size, std::span<const AccessGrant> grants) {
  return node_of(call.work(LifetimeWork{reserve_graph_memory(call, device, size, grants)}));
}

Node free_node(Call& call, const void* pointer) {
  require(is_graph_memory(call, address_of(pointer)));
  return node_of(call.work(LifetimeWork{address_of(pointer), true}));
}

}  // namespace warpcheck::device
