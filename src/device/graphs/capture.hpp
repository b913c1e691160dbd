// Capturing what is put on streams into a graph.
#pragma once

#include "device/call.hpp"
#include "device/graphs/graph.hpp"

namespace warpcheck::device {

// With no graph, it makes one.
void begin_capture(Call& call, StreamHandle stream, CaptureMode mode, GraphHandle graph = {},
                   std::span<const NodeHandle> dependencies = {});
GraphHandle end_capture(Call& call, StreamHandle stream);

// The end of a stream that is capturing. Its waits may have named a node twice, and here each comes once.
const StreamPoint& capture_point_of(Stream& stream);
// Adds the node at the end of a stream that is capturing.
void capture(Call& call, Stream& stream, Node node);
// The stream waits for a point that was recorded during a capture, and so takes part in that capture.
void join_capture(Stream& stream, const StreamPoint& point);
void update_capture_dependencies(Call& call, StreamHandle stream, std::span<const NodeHandle> nodes,
                                 bool replaces);

// While a blocking stream is capturing, its context's legacy stream cannot be used. Null if none is.
std::shared_ptr<Capture> capture_that_blocks_legacy_stream(const Call& call, int context);

// These are for calls that cannot be captured. If a capture is in the way, the call fails and invalidates it.
void forbid_on_capturing(const Stream& stream);
void forbid_capture_in_context(Call& call, int context);
void forbid_during_capture(Call& call);
// Fails the call, and the capture too if there is one.
[[noreturn]] void invalidate(const std::shared_ptr<Capture>& capture, CallError error);

}  // namespace warpcheck::device
