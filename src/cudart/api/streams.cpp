// Streams, events and host functions.
#include "cudart/calls.hpp"

namespace warpcheck::cudart {
namespace {

constexpr int kHighestPriority = -5;

cudaStream_t create_stream(Call& call, unsigned flags, int priority) {
  require(flags <= cudaStreamNonBlocking);
  Context& context = call.context();
  return context.streams.add(
      context.add_stream(call.device_index(), flags, std::clamp(priority, kHighestPriority, 0)));
}

void destroy_stream(Call& call, cudaStream_t handle) {
  Context& context = call.context();
  const std::shared_ptr<Stream> stream = context.streams.share(handle);
  context.streams.remove(handle);
  if (!stream->end.operation || context.executor.is_seen(*stream->end.operation))
    std::erase(context.devices[stream->device].streams, stream);
}

// The legacy stream is idle only when the blocking streams are too.
std::vector<OperationPtr> ends_of(Call& call, cudaStream_t handle) {
  Stream& stream = call.stream(handle);
  call.forbid_on_capturing(stream);
  std::vector ends = stream.is_legacy ? call.predecessors_on(stream) : std::vector{stream.end.operation};
  call.forbid_during_capture();
  return ends;
}

cudaEvent_t create_event(Call& call, unsigned flags) {
  call.device();
  require(flags < 8);
  return call.context().events.add(Event{flags});
}

void record_event(Call& call, cudaEvent_t handle, cudaStream_t stream_handle, unsigned flags) {
  const std::shared_ptr<Event> event = call.context().events.share(handle);
  Stream& stream = call.stream(stream_handle);
  if (!stream.end.capture) {
    require(flags != cudaEventRecordExternal, cudaErrorIllegalState);
    event->point = {call.submit(stream, {})};
  } else if (flags == cudaEventRecordExternal) {
    call.capture(stream, {.type = cudaGraphNodeTypeEventRecord, .event = handle});
  } else {
    event->point = stream.end;
  }
}

void wait_for_event(Call& call, cudaStream_t stream_handle, cudaEvent_t handle, unsigned flags) {
  const StreamPoint point = call.context().events[handle].point;
  Stream& stream = call.stream(stream_handle);
  if (stream.end.capture && flags == cudaEventWaitExternal)
    return call.capture(stream, {.type = cudaGraphNodeTypeWaitEvent, .event = handle});
  if (!point.capture) {
    if (!point.operation) return;
    if (stream.end.capture) Call::spoil(stream.end.capture, {cudaErrorStreamCaptureIsolation});
    call.submit(stream, {}, point.operation);
    return;
  }
  require(!point.capture->has_ended);
  require(!stream.is_legacy, cudaErrorStreamCaptureImplicit);
  require(!stream.end.capture || stream.end.capture == point.capture, cudaErrorStreamCaptureMerge);
  stream.end.capture = point.capture;
  for (const cudaGraphNode_t node : point.nodes) {
    if (std::ranges::count(stream.end.nodes, node) == 0) stream.end.nodes.push_back(node);
  }
}

OperationPtr recording_of(Call& call, cudaEvent_t handle) {
  call.device();
  const StreamPoint& point = call.context().events[handle].point;
  if (point.capture)
    Call::spoil(point.capture, {point.capture->has_ended ? cudaErrorInvalidValue : cudaErrorCapturedEvent});
  call.forbid_during_capture();
  return point.operation;
}

cudaError_t measure(Call& call, float& milliseconds, cudaEvent_t first, cudaEvent_t second) {
  const OperationPtr start = recording_of(call, first);
  const OperationPtr end = recording_of(call, second);
  const unsigned flags = call.context().events[first].flags | call.context().events[second].flags;
  require(start && end && (flags & cudaEventDisableTiming) == 0, cudaErrorInvalidResourceHandle);
  if (!call.poll(start) || !call.poll(end)) return cudaErrorNotReady;
  milliseconds = std::chrono::duration<float, std::milli>(end->ended_at.value_or(WallClock::time_point()) -
                                                          start->ended_at.value_or(WallClock::time_point()))
                     .count();
  return cudaSuccess;
}

void add_event_calls(Calls& calls) {
  calls.add("cudaEventCreate", [](Call& call, cudaEvent_t* event) { given(event) = create_event(call, 0); });
  calls.add("cudaEventCreateWithFlags",
            [](Call& call, cudaEvent_t* event, unsigned flags) { given(event) = create_event(call, flags); });
  calls.add("cudaEventDestroy", [](Call& call, cudaEvent_t event) { call.context().events.remove(event); });
  calls.add("cudaEventRecord",
            [](Call& call, cudaEvent_t event, cudaStream_t stream) { record_event(call, event, stream, 0); });
  calls.add("cudaEventRecordWithFlags", [](Call& call, cudaEvent_t event, cudaStream_t stream,
                                           unsigned flags) { record_event(call, event, stream, flags); });
  calls.add("cudaEventSynchronize",
            [](Call& call, cudaEvent_t event) { call.wait_for(recording_of(call, event)); });
  calls.add("cudaEventQuery", [](Call& call, cudaEvent_t event) {
    return call.poll(recording_of(call, event)) ? cudaSuccess : cudaErrorNotReady;
  });
  calls.add("cudaEventElapsedTime", [](Call& call, float* time, cudaEvent_t start, cudaEvent_t end) {
    return measure(call, given(time), start, end);
  });
  calls.add_alias("cudaEventElapsedTime_v2", "cudaEventElapsedTime");
  calls.add("cudaStreamWaitEvent", [](Call& call, cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    wait_for_event(call, stream, event, flags);
  });
}

void add_host_functions(Calls& calls) {
  calls.add("cudaLaunchHostFunc", [](Call& call, cudaStream_t stream, cudaHostFn_t function, void* data) {
    require(function != nullptr);
    call.submit(call.stream(stream), call.work(HostWork{function, data}));
  });
  calls.add("cudaStreamAddCallback", [](Call& call, cudaStream_t handle, cudaStreamCallback_t function,
                                        void* data, unsigned flags) {
    require(function != nullptr && flags == 0);
    Stream& stream = call.stream(handle);
    call.forbid_on_capturing(stream);
    using Callback = std::function<void()>;
    const auto run_once = [](void* callback) {
      (*std::unique_ptr<Callback>(static_cast<Callback*>(callback)))();
    };
    call.submit(stream,
                call.work(HostWork{run_once, new Callback([=] { function(handle, cudaSuccess, data); })}));
  });
}

}  // namespace

void add_stream_calls(Calls& calls) {
  calls.add("cudaStreamCreate",
            [](Call& call, cudaStream_t* stream) { given(stream) = create_stream(call, 0, 0); });
  calls.add("cudaStreamCreateWithFlags", [](Call& call, cudaStream_t* stream, unsigned flags) {
    given(stream) = create_stream(call, flags, 0);
  });
  calls.add("cudaStreamCreateWithPriority",
            [](Call& call, cudaStream_t* stream, unsigned flags, int priority) {
              given(stream) = create_stream(call, flags, priority);
            });
  calls.add("cudaStreamDestroy", [](Call& call, cudaStream_t stream) { destroy_stream(call, stream); });
  calls.add("cudaStreamSynchronize", [](Call& call, cudaStream_t stream) {
    for (const OperationPtr& end : ends_of(call, stream)) call.wait_for(end);
  });
  calls.add("cudaStreamQuery", [](Call& call, cudaStream_t stream) {
    return std::ranges::all_of(ends_of(call, stream), [&](const OperationPtr& end) { return call.poll(end); })
               ? cudaSuccess
               : cudaErrorNotReady;
  });
  calls.add("cudaStreamGetFlags", [](Call& call, cudaStream_t stream, unsigned* flags) {
    given(flags) = call.stream(stream).flags;
  });
  calls.add("cudaStreamGetPriority", [](Call& call, cudaStream_t stream, int* priority) {
    given(priority) = call.stream(stream).priority;
  });
  calls.add("cudaStreamGetDevice",
            [](Call& call, cudaStream_t stream, int* device) { given(device) = call.stream(stream).device; });
  calls.add("cudaStreamGetId",
            [](Call& call, cudaStream_t stream, uint64_t* id) { given(id) = call.stream(stream).id; });
  calls.add("cudaDeviceGetStreamPriorityRange", [](Call&, int* least, int* greatest) {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = kHighestPriority;
  });
  calls.add("cudaStreamSetAttribute",
            [](Call& call, cudaStream_t stream, int attribute, const cudaLaunchAttributeValue* value) {
              call.stream(stream).attributes[attribute] = given(value);
            });
  calls.add("cudaStreamGetAttribute",
            [](Call& call, cudaStream_t stream, int attribute, cudaLaunchAttributeValue* value) {
              given(value) = call.stream(stream).attributes[attribute];
              if (attribute == cudaLaunchAttributePriority) value->priority = call.stream(stream).priority;
            });
  calls.add("cudaStreamCopyAttributes", [](Call& call, cudaStream_t to, cudaStream_t from) {
    call.stream(to).attributes = call.stream(from).attributes;
  });
  add_event_calls(calls);
  add_host_functions(calls);
}

}  // namespace warpcheck::cudart
