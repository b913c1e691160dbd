#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

// During a capture, an external record or wait becomes a node, and any other only shapes the graph.
enum class EventUse : bool { ordinary, external };

EventHandle create_event(Call& call, bool keeps_time);
void record_event(Call& call, EventHandle event, StreamHandle stream, EventUse use);
void make_stream_wait(Call& call, StreamHandle stream, EventHandle event, EventUse use);
// The same for all the streams of a context at once.
void record_event_in(Call& call, EventHandle event, Context& context);
void make_context_wait(Call& call, Context& context, EventHandle event);

void synchronize_event(Call& call, EventHandle event);
bool has_event_happened(Call& call, EventHandle event);
// Empty until both have happened.
std::optional<float> milliseconds_between(Call& call, EventHandle first, EventHandle second);

}  // namespace warpcheck::device
