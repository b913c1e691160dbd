#include "cudart/graph.hpp"

#include <algorithm>

namespace warpcheck::cudart {

Node& Graph::operator[](cudaGraphNode_t handle) {
  const auto found = std::ranges::lower_bound(nodes, handle, {}, &Node::handle);
  require(found != nodes.end() && found->handle == handle);
  return *found;
}

std::vector<size_t> Graph::in_order() {
  std::vector<size_t> order;
  std::vector<size_t> awaited(nodes.size());
  std::vector<std::vector<size_t>> successors(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    awaited[index] = nodes[index].dependencies.size();
    if (awaited[index] == 0) order.push_back(index);
    for (const cudaGraphNode_t dependency : nodes[index].dependencies)
      successors[index_of(dependency)].push_back(index);
  }
  for (size_t next = 0; next < order.size(); ++next) {
    for (const size_t successor : successors[order[next]]) {
      if (--awaited[successor] == 0) order.push_back(successor);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

}  // namespace warpcheck::cudart
