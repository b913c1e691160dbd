#include "device/graphs/executables.hpp"

#include "device/graphs/building.hpp"
#include "device/graphs/capture.hpp"
#include "device/graphs/conditions.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

using Operations = std::vector<OperationPtr>;
using NodePairs = std::vector<std::pair<Node*, Node*>>;

struct Executables : Handles<Executable> {
  Executables() : Handles(Error::invalid_value) {}
};

void index_nodes(Executable& executable, Graph& graph) {
  for (Node* node : graph.in_order()) {
    executable.nodes[node->handle] = node;
    if (node->child) index_nodes(executable, *node->child);
  }
}

std::vector<Node*> sinks_of(Graph& graph) {
  std::vector<Node*> sinks;
  for (auto& [handle, node] : graph.nodes) {
    if (node.dependents.empty()) sinks.push_back(&node);
  }
  return sinks;
}

// As CUDA does, pairs the sinks in order of creation, and then each pair's dependencies in order of their
// edges.
UpdateResult pair_nodes(Graph& target, Graph& source, NodePairs& pairs) {
  const std::vector<Node*> own_sinks = sinks_of(target);
  const std::vector<Node*> other_sinks = sinks_of(source);
  if (target.nodes.size() != source.nodes.size() || own_sinks.size() != other_sinks.size())
    return UpdateResult::topology_changed;
  NodePairs pending;
  for (size_t index = 0; index < own_sinks.size(); ++index)
    pending.emplace_back(own_sinks[index], other_sinks[index]);
  std::map<const Node*, const Node*> partners;
  UpdateResult result = UpdateResult::updated;
  while (!pending.empty()) {
    const auto [own, other] = pending.back();
    pending.pop_back();
    const auto [partner, is_new] = partners.try_emplace(own, other);
    if (partner->second != other || own->dependencies.size() != other->dependencies.size())
      return UpdateResult::topology_changed;
    if (!is_new) continue;
    pairs.emplace_back(own, other);
    for (size_t index = 0; index < own->dependencies.size(); ++index)
      pending.emplace_back(&target[own->dependencies[index]], &source[other->dependencies[index]]);
    if (own->type != other->type) result = UpdateResult::node_type_changed;
    if (own->child && result == UpdateResult::updated) result = pair_nodes(*own->child, *other->child, pairs);
  }
  return result;
}

void note_lifetimes(Call& call, Graph& graph, bool frees_first) {
  if (!graph.owns_memory) return;
  for (const Node* node : graph.in_order()) {
    if (node->child) note_lifetimes(call, *node->child, frees_first);
    if (const auto* lifetime = std::get_if<LifetimeWork>(&node->work.what))
      note_graph_lifetime(call, *lifetime, frees_first);
  }
}

// Issues the operations of one launch.
class GraphLaunch {
 public:
  GraphLaunch(Call& call, const Stream& stream) : call_(call), platform_(call.platform()), stream_(stream) {}

  OperationPtr issue(Work work, const Operations& before, const OperationPtr& ahead = nullptr) {
    const auto* kernel = std::get_if<KernelWork>(&work.what);
    const int device = kernel != nullptr ? kernel->config.device : stream_.device;
    return platform_.executor.issue({std::move(work), device, stream_.priority, stream_.name, ahead}, before);
  }

  // Returns an operation that follows all of the graph's.
  OperationPtr issue_graph(Graph& graph, const Operations& before) {
    // The roots may be many, and so may what they follow.
    const OperationPtr start = before.size() == 1 ? before[0] : issue({}, before);
    std::map<NodeHandle, OperationPtr> issued;
    Operations sinks;
    for (const Node* node : graph.in_order()) {
      Operations predecessors;
      for (const NodeHandle dependency : node->dependencies) predecessors.push_back(issued[dependency]);
      if (predecessors.empty()) predecessors.push_back(start);
      const OperationPtr& operation = issued[node->handle] = issue_node(*node, std::move(predecessors));
      if (node->dependents.empty()) sinks.push_back(operation);
    }
    return issue({}, sinks.empty() ? Operations{start} : sinks);
  }

 private:
  OperationPtr issue_node(const Node& node, Operations before) {
    if (node.type == NodeType::conditional) return issue_conditional(node, std::move(before));
    if (node.child) return issue_graph(*node.child, before);
    if (node.type == NodeType::wait_for_event) before.push_back(platform_.events[node.event].point.operation);
    OperationPtr operation = issue(node.is_enabled ? node.work : Work(), before,
                                   node.dependencies.size() == 1 ? before[0] : nullptr);
    if (node.type == NodeType::record_event) platform_.events[node.event].point = {operation};
    return operation;
  }

  // What to issue depends on the device, so the launch waits for it. The program learns nothing from that
  // wait.
  OperationPtr issue_conditional(const Node& node, Operations before) {
    for (;;) {
      OperationPtr read = issue(node.work, before);
      platform_.executor.wait_for(call_.lock(), *read);
      Graph* body = chosen_body(call_, node);
      if (body == nullptr || platform_.runner.failure_on(stream_.device) != machine::Failure::none)
        return read;
      before = {issue_graph(*body, {read})};
      if (!is_loop(call_, node)) return before[0];
    }
  }

  Call& call_;
  Platform& platform_;
  const Stream& stream_;
};

}  // namespace

Node& Executable::operator[](NodeHandle handle) {
  require(nodes.contains(handle));
  return *nodes[handle];
}

ExecutableHandle instantiate(Call& call, GraphHandle handle, InstanceOptions options) {
  Graph& graph = *graph_at(call, handle);
  require(!graph.owns_memory || graph.latest_instance.expired(), Error::not_supported);
  const auto executable = std::make_shared<Executable>(graph.snapshot(), options);
  index_nodes(*executable, executable->graph);
  graph.latest_instance = executable;
  return call.platform().state<Executables>().add(executable);
}

void destroy_executable(Call& call, ExecutableHandle handle) {
  call.platform().state<Executables>().remove(handle);
}

Executable& executable_at(const Call& call, ExecutableHandle handle) {
  return call.platform().state<Executables>()[handle];
}

UpdateResult update_graph(Graph& target, Graph& source) {
  NodePairs pairs;
  const UpdateResult result = pair_nodes(target, source, pairs);
  if (result != UpdateResult::updated) return result;
  for (const auto& [own, other] : pairs)
    std::tie(own->work, own->event) = std::tie(other->work, other->event);
  target.user_objects = source.user_objects;
  return result;
}

void set_executable_parameters(Call& call, ExecutableHandle executable, NodeHandle handle, Node fresh) {
  Node& node = executable_at(call, executable)[handle];
  require(node.type == fresh.type && node.type != NodeType::conditional);
  if (!node.child) return set_parameters(node, std::move(fresh));
  require(update_graph(*node.child, *fresh.child) == UpdateResult::updated);
}

void enable_node(Call& call, ExecutableHandle executable, NodeHandle handle, bool is_enabled) {
  Node& node = executable_at(call, executable)[handle];
  require(node.type == NodeType::kernel || node.type == NodeType::copy || node.type == NodeType::fill);
  node.is_enabled = is_enabled;
}

void launch_graph(Call& call, ExecutableHandle handle, StreamHandle stream_handle) {
  // A conditional node releases the lock, and another thread may then destroy the handle.
  const std::shared_ptr<Executable> executable = call.platform().state<Executables>().share(handle);
  Stream& stream = stream_for_work(call, stream_handle);
  forbid_on_capturing(stream);
  Operations before = predecessors_on(call, stream);
  before.push_back(executable->last_launch);
  note_lifetimes(call, executable->graph, executable->options.frees_on_launch);
  GraphLaunch launch(call, stream);
  std::vector<Work> resets;
  find_resets(call, executable->graph, resets);
  for (Work& reset : resets) before = {launch.issue(std::move(reset), before)};
  const OperationPtr end = executable->last_launch = launch.issue_graph(executable->graph, before);
  advance_stream(call, stream, end);
}

}  // namespace warpcheck::device
