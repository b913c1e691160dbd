#include "device/graphs/graph.hpp"

namespace warpcheck::device {

Node node_of(Work work) {
  // On a GPU, kernels do what checked work does here.
  constexpr std::array kTypes{NodeType::empty, NodeType::kernel, NodeType::copy, NodeType::fill,
                              NodeType::host,  NodeType::kernel, NodeType::empty};
  const auto* lifetime = std::get_if<LifetimeWork>(&work.what);
  const NodeType type = lifetime == nullptr ? kTypes.at(work.what.index())
                        : lifetime->frees   ? NodeType::free
                                            : NodeType::allocate;
  return {.type = type, .work = std::move(work)};
}

Node& Graph::operator[](NodeHandle handle) {
  const auto found = nodes.find(handle);
  require(found != nodes.end());
  return found->second;
}

Node& Graph::add(Node node) {
  const std::set distinct(node.dependencies.begin(), node.dependencies.end());
  require(distinct.size() == node.dependencies.size() &&
          std::ranges::all_of(distinct, [&](NodeHandle dependency) { return nodes.contains(dependency); }));
  for (const NodeHandle dependency : distinct) (*this)[dependency].dependents.insert(node.handle);
  owns_memory = owns_memory || std::holds_alternative<LifetimeWork>(node.work.what);
  const NodeHandle handle = node.handle;
  return nodes[handle] = std::move(node);
}

void Graph::remove(NodeHandle handle) {
  require(!owns_memory, Error::not_supported);
  const Node& node = (*this)[handle];
  for (const NodeHandle dependency : node.dependencies) (*this)[dependency].dependents.erase(handle);
  for (const NodeHandle dependent : node.dependents) std::erase((*this)[dependent].dependencies, handle);
  nodes.erase(handle);
}

void Graph::add_edge(NodeHandle from, NodeHandle to) {
  Node& target = (*this)[to];
  require(from != to && (*this)[from].dependents.insert(to).second);
  target.dependencies.push_back(from);
}

void Graph::remove_edge(NodeHandle from, NodeHandle to) {
  require((*this)[from].dependents.erase(to) != 0);
  std::erase((*this)[to].dependencies, from);
}

std::vector<Node*> Graph::in_order() {
  std::vector<Node*> order;
  for (auto& [handle, node] : nodes) {
    if (node.dependencies.empty()) order.push_back(&node);
  }
  std::map<NodeHandle, size_t> placed_dependencies;
  for (size_t next = 0; next < order.size(); ++next) {
    for (const NodeHandle handle : order[next]->dependents) {
      Node& dependent = (*this)[handle];
      if (++placed_dependencies[handle] == dependent.dependencies.size()) order.push_back(&dependent);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

Graph Graph::snapshot() const {
  Graph copy{.nodes = nodes, .owns_memory = owns_memory, .user_objects = user_objects};
  for (auto& [handle, node] : copy.nodes) {
    if (node.child) node.child = std::make_shared<Graph>(node.child->snapshot());
  }
  return copy;
}

}  // namespace warpcheck::device
