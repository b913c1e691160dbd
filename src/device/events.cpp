#include "device/events.hpp"

#include "device/graphs/capture.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

OperationPtr recording_of(Call& call, EventHandle handle) {
  call.device();
  const StreamPoint& point = call.platform().events[handle].point;
  if (point.capture)
    invalidate(point.capture, {point.capture->has_ended ? Error::invalid_value : Error::captured_event});
  forbid_during_capture(call);
  return point.operation;
}

}  // namespace

EventHandle create_event(Call& call, bool keeps_time) {
  return call.platform().events.add(Event{call.context().id, keeps_time});
}

void record_event(Call& call, EventHandle handle, StreamHandle stream_handle, EventUse use) {
  const std::shared_ptr<Event> event = call.platform().events.share(handle);
  Stream& stream = stream_at(call, stream_handle);
  require(event->context == stream.context, Error::invalid_handle);
  if (!stream.end.capture) {
    require(use == EventUse::ordinary, Error::illegal_state);
    event->point = {submit(call, stream, {})};
  } else if (use == EventUse::external) {
    capture(call, stream, {.type = NodeType::record_event, .event = handle});
  } else {
    event->point = capture_point_of(stream);
  }
}

void make_stream_wait(Call& call, StreamHandle stream_handle, EventHandle handle, EventUse use) {
  const StreamPoint point = call.platform().events[handle].point;
  Stream& stream = stream_at(call, stream_handle);
  if (use == EventUse::external) {
    require(stream.end.capture != nullptr, Error::illegal_state);
    capture(call, stream, {.type = NodeType::wait_for_event, .event = handle});
  } else if (point.capture) {
    join_capture(stream, point);
  } else if (point.operation) {
    if (stream.end.capture) invalidate(stream.end.capture, {Error::capture_isolation});
    submit(call, stream, {}, point.operation);
  }
}

void record_event_in(Call& call, EventHandle handle, Context& context) {
  const std::shared_ptr<Event> event = call.platform().events.share(handle);
  require(event->context == context.id, Error::invalid_handle);
  forbid_capture_in_context(call, context.id);
  std::vector<OperationPtr> ends{context.barrier};
  for (const auto& [stream, end] : context.unawaited_ends) ends.push_back(end);
  const OperationPtr mark = call.platform().executor.issue({.device = context.device}, ends);
  event->point = {mark};
  call.platform().executor.start(call.lock(), *mark);
}

void make_context_wait(Call& call, Context& context, EventHandle handle) {
  const StreamPoint point = call.platform().events[handle].point;
  if (point.capture) invalidate(point.capture, {Error::capture_unsupported});
  forbid_capture_in_context(call, context.id);
  const OperationPtr mark = context.barrier = call.platform().executor.issue(
      {.device = context.device}, std::array{context.barrier, point.operation});
  context.unawaited_ends[++call.platform().last_id] = mark;
  call.platform().executor.start(call.lock(), *mark);
}

void synchronize_event(Call& call, EventHandle event) { wait_for(call, recording_of(call, event)); }

bool has_event_happened(Call& call, EventHandle event) { return has_ended(call, recording_of(call, event)); }

std::optional<float> milliseconds_between(Call& call, EventHandle first, EventHandle second) {
  const OperationPtr start = recording_of(call, first);
  const OperationPtr end = recording_of(call, second);
  const Handles<Event>& events = call.platform().events;
  require(start && end && events[first].keeps_time && events[second].keeps_time &&
              events[first].context == events[second].context,
          Error::invalid_handle);
  if (!has_ended(call, start) || !has_ended(call, end)) return std::nullopt;
  return std::chrono::duration<float, std::milli>(end->ended_at.value_or(WallClock::time_point()) -
                                                  start->ended_at.value_or(WallClock::time_point()))
      .count();
}

}  // namespace warpcheck::device
