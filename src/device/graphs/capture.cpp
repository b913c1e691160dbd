#include "device/graphs/capture.hpp"

#include "device/graphs/building.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

// The nodes and all that they depend on.
std::set<NodeHandle> closure_of(Graph& graph, std::vector<NodeHandle> pending) {
  std::set<NodeHandle> reached;
  while (!pending.empty()) {
    const NodeHandle node = pending.back();
    pending.pop_back();
    if (reached.insert(node).second) std::ranges::copy(graph[node].dependencies, std::back_inserter(pending));
  }
  return reached;
}

void add_dependencies(Stream& stream, std::span<const NodeHandle> nodes) {
  stream.end.nodes.insert(stream.end.nodes.end(), nodes.begin(), nodes.end());
}

void require_nodes_of(const Call& call, GraphHandle graph, std::span<const NodeHandle> nodes) {
  const Graph& owner = *graph_at(call, graph);
  require(std::ranges::all_of(nodes, [&](NodeHandle node) { return owner.nodes.contains(node); }));
}

template <class Predicate>
std::shared_ptr<Capture> capture_with_stream(const Call& call, Predicate predicate) {
  for (const auto& capture : call.platform().captures) {
    if (std::ranges::any_of(capture->streams, [&](const auto& stream) { return predicate(*stream); }))
      return capture;
  }
  return nullptr;
}

}  // namespace

void begin_capture(Call& call, StreamHandle handle, CaptureMode mode, GraphHandle graph,
                   std::span<const NodeHandle> dependencies) {
  Stream& stream = stream_at(call, handle);
  require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
  require(!stream.is_legacy, Error::capture_unsupported);
  require(!stream.end.capture, Error::illegal_state);
  if (!graph) graph = create_graph(call);
  require_nodes_of(call, graph, dependencies);
  Platform& platform = call.platform();
  stream.end.capture = platform.captures.emplace_back(std::make_shared<Capture>(
      ++platform.last_id, graph, mode, std::this_thread::get_id(), std::vector{stream.shared_from_this()}));
  add_dependencies(stream, dependencies);
}

GraphHandle end_capture(Call& call, StreamHandle handle) {
  Stream& origin = stream_at(call, handle);
  const std::shared_ptr<Capture> capture = origin.end.capture;
  require(capture != nullptr, Error::illegal_state);
  if (capture->streams[0].get() != &origin) invalidate(capture, {Error::capture_unmatched});
  const std::set<NodeHandle> joined = closure_of(*graph_at(call, capture->graph), origin.end.nodes);
  bool is_joined = true;
  for (const auto& stream : std::exchange(capture->streams, {})) {
    for (const NodeHandle node : stream->end.nodes) is_joined = is_joined && joined.contains(node);
    stream->end = {stream->end.operation};
  }
  capture->has_ended = true;
  std::erase(call.platform().captures, capture);
  require(capture->mode == CaptureMode::relaxed || capture->thread == std::this_thread::get_id(),
          Error::capture_wrong_thread);
  require(!capture->is_invalid, Error::capture_invalidated);
  require(is_joined, Error::capture_unjoined);
  return capture->graph;
}

const StreamPoint& capture_point_of(Stream& stream) {
  std::set<NodeHandle> seen;
  std::erase_if(stream.end.nodes, [&](NodeHandle node) { return !seen.insert(node).second; });
  return stream.end;
}

void capture(Call& call, Stream& stream, Node node) {
  require(!stream.end.capture->is_invalid, Error::capture_invalidated);
  node.dependencies = capture_point_of(stream).nodes;
  stream.end.nodes = {add_node(call, graph_at(call, stream.end.capture->graph), std::move(node))};
}

void join_capture(Stream& stream, const StreamPoint& point) {
  require(!point.capture->has_ended);
  require(!stream.is_legacy, Error::capture_implicit);
  require(!stream.end.capture || stream.end.capture == point.capture, Error::capture_merge);
  if (!stream.end.capture) point.capture->streams.push_back(stream.shared_from_this());
  stream.end.capture = point.capture;
  add_dependencies(stream, point.nodes);
}

void update_capture_dependencies(Call& call, StreamHandle handle, std::span<const NodeHandle> nodes,
                                 bool replaces) {
  Stream& stream = stream_at(call, handle);
  require(stream.end.capture != nullptr, Error::illegal_state);
  require_nodes_of(call, stream.end.capture->graph, nodes);
  // The program may have passed the stream's own list.
  const std::vector<NodeHandle> earlier = std::exchange(stream.end.nodes, {});
  add_dependencies(stream, nodes);
  if (!replaces) add_dependencies(stream, earlier);
}

std::shared_ptr<Capture> capture_that_blocks_legacy_stream(const Call& call, int context) {
  return capture_with_stream(
      call, [&](const Stream& stream) { return stream.context == context && stream.is_blocking; });
}

void forbid_on_capturing(const Stream& stream) {
  if (stream.end.capture) invalidate(stream.end.capture, {Error::capture_unsupported});
}

void forbid_capture_in_context(Call& call, int context) {
  if (const auto capture =
          capture_with_stream(call, [&](const Stream& stream) { return stream.context == context; }))
    invalidate(capture, {Error::capture_unsupported});
}

void forbid_during_capture(Call& call) {
  const CaptureMode mode = this_thread().capture_mode;
  for (const auto& capture : call.platform().captures) {
    if (mode == CaptureMode::relaxed || capture->mode == CaptureMode::relaxed) continue;
    const bool are_both_global = mode == CaptureMode::global && capture->mode == CaptureMode::global;
    if (are_both_global || capture->thread == std::this_thread::get_id())
      invalidate(capture, {Error::capture_unsupported});
  }
}

void invalidate(const std::shared_ptr<Capture>& capture, CallError error) {
  if (capture) capture->is_invalid = true;
  throw CallError{error};
}

}  // namespace warpcheck::device
