// Capturing what is put on streams into a graph.
#include "cudart/calls.hpp"

namespace warpcheck::cudart {
namespace {

using Nodes = std::span<const cudaGraphNode_t>;

void begin_capture(Call& call, cudaStream_t handle, cudaGraph_t graph, Nodes dependencies,
                   cudaStreamCaptureMode mode) {
  Context& context = call.context();
  Stream& stream = call.stream(handle);
  require(!stream.is_legacy, cudaErrorStreamCaptureUnsupported);
  require(!stream.end.capture, cudaErrorIllegalState);
  if (graph == nullptr) graph = context.graphs.add(Graph());
  stream.end.capture = context.captures.emplace_back(
      std::make_shared<Capture>(++context.last_id, graph, &stream, mode, std::this_thread::get_id()));
  stream.end.nodes.assign(dependencies.begin(), dependencies.end());
}

// The nodes and all that they depend on.
std::set<cudaGraphNode_t> closure_of(Graph& graph, std::vector<cudaGraphNode_t> pending) {
  std::set<cudaGraphNode_t> reached;
  while (!pending.empty()) {
    const cudaGraphNode_t node = pending.back();
    pending.pop_back();
    if (reached.insert(node).second) std::ranges::copy(graph[node].dependencies, std::back_inserter(pending));
  }
  return reached;
}

cudaGraph_t end_capture(Call& call, Stream& origin) {
  Context& context = call.context();
  const std::shared_ptr<Capture> capture = origin.end.capture;
  require(capture != nullptr, cudaErrorIllegalState);
  if (capture->origin != &origin) Call::spoil(capture, {cudaErrorStreamCaptureUnmatched});
  const std::set<cudaGraphNode_t> joined = closure_of(context.graphs[capture->graph], origin.end.nodes);
  bool is_joined = true;
  for (const auto& [handle, stream] : context.streams) {
    if (stream->end.capture != capture) continue;
    for (const cudaGraphNode_t node : stream->end.nodes) is_joined = is_joined && joined.contains(node);
    stream->end = {stream->end.operation};
  }
  capture->has_ended = true;
  std::erase(context.captures, capture);
  require(!capture->is_invalid, cudaErrorStreamCaptureInvalidated);
  require(is_joined, cudaErrorStreamCaptureUnjoined);
  return capture->graph;
}

cudaStreamCaptureStatus status_of(const Stream& stream) {
  if (!stream.end.capture) return cudaStreamCaptureStatusNone;
  return stream.end.capture->is_invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

template <class T, class Value>
void set_if_wanted(T* out, Value value) {
  if (out != nullptr) *out = value;
}

void describe_capture(const Stream& stream, cudaStreamCaptureStatus* status, uint64_t* id, cudaGraph_t* graph,
                      const cudaGraphNode_t** nodes, size_t* count) {
  given(status) = status_of(stream);
  if (!stream.end.capture) return;
  set_if_wanted(id, stream.end.capture->id);
  set_if_wanted(graph, stream.end.capture->graph);
  set_if_wanted(nodes, stream.end.nodes.data());
  set_if_wanted(count, stream.end.nodes.size());
}

void update_dependencies(Stream& stream, Nodes nodes, unsigned flags) {
  require(stream.end.capture != nullptr, cudaErrorIllegalState);
  std::vector<cudaGraphNode_t> all(nodes.begin(), nodes.end());
  if (flags != cudaStreamSetCaptureDependencies)
    std::ranges::copy_if(stream.end.nodes, std::back_inserter(all),
                         [&](cudaGraphNode_t node) { return std::ranges::count(nodes, node) == 0; });
  stream.end.nodes = std::move(all);
}

}  // namespace

void add_capture_calls(Calls& calls) {
  calls.add("cudaStreamBeginCapture", [](Call& call, cudaStream_t stream, cudaStreamCaptureMode mode) {
    begin_capture(call, stream, nullptr, {}, mode);
  });
  calls.add("cudaStreamBeginCaptureToGraph",
            [](Call& call, cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* nodes,
               const void* /*edges*/, size_t count, cudaStreamCaptureMode mode) {
              call.context().graphs[graph];
              begin_capture(call, stream, graph, {nodes, count}, mode);
            });
  calls.add("cudaStreamEndCapture", [](Call& call, cudaStream_t stream, cudaGraph_t* graph) {
    set_if_wanted(graph, nullptr);
    set_if_wanted(graph, end_capture(call, call.stream(stream)));
  });
  calls.add("cudaStreamIsCapturing", [](Call& call, cudaStream_t stream, cudaStreamCaptureStatus* status) {
    const Stream& own = call.stream(stream);
    const auto holds_it_up = [](const auto& other) { return other->blocks() && other->end.capture; };
    // Libraries ask this to find out, so the answer is no cause for a warning.
    if (own.is_legacy && std::ranges::any_of(call.device().streams, holds_it_up))
      throw CallError{cudaErrorStreamCaptureImplicit, true};
    given(status) = status_of(own);
  });
  calls.add("cudaThreadExchangeStreamCaptureMode",
            [](Call&, cudaStreamCaptureMode* mode) { std::swap(given(mode), this_thread().capture_mode); });
  calls.add("cudaStreamGetCaptureInfo_v2",
            [](Call& call, cudaStream_t stream, cudaStreamCaptureStatus* status, uint64_t* id,
               cudaGraph_t* graph, const cudaGraphNode_t** nodes,
               size_t* count) { describe_capture(call.stream(stream), status, id, graph, nodes, count); });
  calls.add("cudaStreamGetCaptureInfo@13",
            [](Call& call, cudaStream_t stream, cudaStreamCaptureStatus* status, uint64_t* id,
               cudaGraph_t* graph, const cudaGraphNode_t** nodes, const void** edges, size_t* count) {
              describe_capture(call.stream(stream), status, id, graph, nodes, count);
              set_if_wanted(edges, nullptr);
            });
  calls.add_alias("cudaStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo@13");
  calls.add("cudaStreamUpdateCaptureDependencies@12",
            [](Call& call, cudaStream_t stream, const cudaGraphNode_t* nodes, size_t count, unsigned flags) {
              update_dependencies(call.stream(stream), {nodes, count}, flags);
            });
  calls.add(
      "cudaStreamUpdateCaptureDependencies@13",
      [](Call& call, cudaStream_t stream, const cudaGraphNode_t* nodes, const void* /*edges*/, size_t count,
         unsigned flags) { update_dependencies(call.stream(stream), {nodes, count}, flags); });
  calls.add_alias("cudaStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies@13");
}

}  // namespace warpcheck::cudart
