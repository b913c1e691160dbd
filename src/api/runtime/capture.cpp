#include "device/graphs/capture.hpp"

#include "api/runtime/capture.hpp"
#include "api/runtime/edges.hpp"
#include "device/streams.hpp"

namespace warpcheck::runtime {
namespace {

static_assert(static_cast<int>(CaptureMode::thread_local_only) == cudaStreamCaptureModeThreadLocal &&
              static_cast<int>(CaptureMode::relaxed) == cudaStreamCaptureModeRelaxed);

void describe_capture(Stream& stream, cudaStreamCaptureStatus* status, uint64_t* id, GraphHandle* graph,
                      const NodeHandle** nodes, size_t* count) {
  given(status) = status_of(stream);
  if (!stream.end.capture) return;
  const StreamPoint& point = capture_point_of(stream);
  set_if_wanted(id, point.capture->id);
  set_if_wanted(graph, point.capture->graph);
  set_if_wanted(nodes, point.nodes.data());
  set_if_wanted(count, point.nodes.size());
}

void update_dependencies(Call& call, StreamHandle stream, const NodeHandle* nodes, size_t count,
                         unsigned flags) {
  require(flags <= cudaStreamSetCaptureDependencies);
  update_capture_dependencies(call, stream, given_array(nodes, count),
                              flags == cudaStreamSetCaptureDependencies);
}

}  // namespace

void add_capture_calls(Calls& calls) {
  calls.add("cudaStreamBeginCapture",
            [](Call& call, StreamHandle stream, CaptureMode mode) { begin_capture(call, stream, mode); });
  calls.add("cudaStreamBeginCaptureToGraph",
            [](Call& call, StreamHandle stream, GraphHandle graph, const NodeHandle* nodes,
               const cudaGraphEdgeData* edges, size_t count, CaptureMode mode) {
              require(static_cast<bool>(graph));
              require_plain_edges(edges, count);
              begin_capture(call, stream, mode, graph, given_array(nodes, count));
            });
  calls.add("cudaStreamEndCapture", [](Call& call, StreamHandle stream, GraphHandle* graph) {
    set_if_wanted(graph, GraphHandle());
    set_if_wanted(graph, end_capture(call, stream));
  });
  calls.add("cudaStreamIsCapturing", [](Call& call, StreamHandle handle, cudaStreamCaptureStatus* status) {
    const Stream& stream = stream_at(call, handle);
    // Libraries ask this to find out, so the answer is no cause for a warning.
    if (stream.is_legacy && capture_that_blocks_legacy_stream(call, stream.context))
      throw CallError{Error::capture_implicit, true};
    given(status) = status_of(stream);
  });
  calls.add("cudaThreadExchangeStreamCaptureMode",
            [](Call&, CaptureMode* mode) { std::swap(given(mode), this_thread().capture_mode); });

  calls.add("cudaStreamGetCaptureInfo_v2",
            [](Call& call, StreamHandle stream, cudaStreamCaptureStatus* status, uint64_t* id,
               GraphHandle* graph, const NodeHandle** nodes, size_t* count) {
              describe_capture(stream_at(call, stream), status, id, graph, nodes, count);
            });
  calls.add("cudaStreamGetCaptureInfo@13",
            [](Call& call, StreamHandle stream, cudaStreamCaptureStatus* status, uint64_t* id,
               GraphHandle* graph, const NodeHandle** nodes, const void** edges, size_t* count) {
              describe_capture(stream_at(call, stream), status, id, graph, nodes, count);
              set_if_wanted(edges, nullptr);
            });
  calls.add_alias("cudaStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo@13");

  calls.add("cudaStreamUpdateCaptureDependencies@12",
            [](Call& call, StreamHandle stream, const NodeHandle* nodes, size_t count, unsigned flags) {
              update_dependencies(call, stream, nodes, count, flags);
            });
  calls.add("cudaStreamUpdateCaptureDependencies@13",
            [](Call& call, StreamHandle stream, const NodeHandle* nodes, const cudaGraphEdgeData* edges,
               size_t count, unsigned flags) {
              require_plain_edges(edges, count);
              update_dependencies(call, stream, nodes, count, flags);
            });
  calls.add_alias("cudaStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies@13");
}

}  // namespace warpcheck::runtime
