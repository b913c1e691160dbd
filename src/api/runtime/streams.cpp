// Streams, events and host functions.
#include "device/streams.hpp"

#include <cuda_runtime_api.h>

#include "api/runtime/calls.hpp"
#include "device/events.hpp"

namespace warpcheck::runtime {
namespace {

StreamHandle stream_with_flags(Call& call, unsigned flags, int priority) {
  require(flags <= cudaStreamNonBlocking);
  return create_stream(call, flags != cudaStreamNonBlocking, priority);
}

EventUse use_of(unsigned flags) {
  static_assert(cudaEventRecordExternal == cudaEventWaitExternal);
  require(flags <= cudaEventRecordExternal);
  return flags != 0 ? EventUse::external : EventUse::ordinary;
}

cudaError_t readiness(bool is_ready) { return is_ready ? cudaSuccess : cudaErrorNotReady; }

Stream::Hint& hint_of(Stream& stream, int attribute) {
  constexpr auto kOfStreams = std::to_array<int>(
      {cudaLaunchAttributeAccessPolicyWindow, cudaLaunchAttributeSynchronizationPolicy,
       cudaLaunchAttributePriority, cudaLaunchAttributeMemSyncDomainMap, cudaLaunchAttributeMemSyncDomain});
  require(std::ranges::count(kOfStreams, attribute) != 0);
  return stream.hints[attribute];
}

void add_event_calls(Calls& calls) {
  calls.add("cudaEventCreate",
            [](Call& call, EventHandle* event) { given(event) = create_event(call, true); });
  calls.add("cudaEventCreateWithFlags", [](Call& call, EventHandle* event, unsigned flags) {
    const bool keeps_time = (flags & cudaEventDisableTiming) == 0;
    require(flags < 8 && (!keeps_time || (flags & cudaEventInterprocess) == 0));
    given(event) = create_event(call, keeps_time);
  });
  calls.add("cudaEventDestroy", [](Call& call, EventHandle event) { call.platform().events.remove(event); });
  calls.add("cudaEventRecord", [](Call& call, EventHandle event, StreamHandle stream) {
    record_event(call, event, stream, EventUse::ordinary);
  });
  calls.add("cudaEventRecordWithFlags",
            [](Call& call, EventHandle event, StreamHandle stream, unsigned flags) {
              record_event(call, event, stream, use_of(flags));
            });
  calls.add("cudaEventSynchronize", [](Call& call, EventHandle event) { synchronize_event(call, event); });
  calls.add("cudaEventQuery",
            [](Call& call, EventHandle event) { return readiness(has_event_happened(call, event)); });
  calls.add("cudaEventElapsedTime", [](Call& call, float* time, EventHandle start, EventHandle end) {
    float& result = given(time);
    const std::optional<float> measured = milliseconds_between(call, start, end);
    result = measured.value_or(result);
    return readiness(measured.has_value());
  });
  calls.add_alias("cudaEventElapsedTime_v2", "cudaEventElapsedTime");
  calls.add("cudaStreamWaitEvent", [](Call& call, StreamHandle stream, EventHandle event, unsigned flags) {
    make_stream_wait(call, stream, event, use_of(flags));
  });
}

void add_host_functions(Calls& calls) {
  calls.add("cudaLaunchHostFunc", [](Call& call, StreamHandle stream, cudaHostFn_t function, void* data) {
    launch_host_function(call, stream, {function, data});
  });
  calls.add("cudaStreamAddCallback", [](Call& call, StreamHandle stream, void* function, void* data,
                                        unsigned flags) {
    using Callback = void (*)(StreamHandle, cudaError_t, void*);
    require(flags == 0);
    const auto call_with_status = [=](Error error) {
      reinterpret_cast<Callback>(function)(stream, code_of(error), data);
    };
    launch_host_function(call, stream, {reinterpret_cast<cudaHostFn_t>(function), data, call_with_status});
  });
}

void add_stream_queries(Calls& calls) {
  calls.add("cudaStreamGetFlags", [](Call& call, StreamHandle stream, unsigned* flags) {
    given(flags) = stream_at(call, stream).is_blocking ? cudaStreamDefault : cudaStreamNonBlocking;
  });
  calls.add("cudaStreamGetPriority", [](Call& call, StreamHandle stream, int* priority) {
    given(priority) = stream_at(call, stream).priority;
  });
  calls.add("cudaStreamGetDevice", [](Call& call, StreamHandle stream, int* device) {
    given(device) = stream_at(call, stream).device;
  });
  calls.add("cudaStreamGetId",
            [](Call& call, StreamHandle stream, uint64_t* id) { given(id) = stream_at(call, stream).id; });
  calls.add("cudaDeviceGetStreamPriorityRange", [](Call&, int* least, int* greatest) {
    set_if_wanted(least, 0);
    set_if_wanted(greatest, kHighestPriority);
  });
  calls.add("cudaStreamSetAttribute",
            [](Call& call, StreamHandle handle, int attribute, const cudaLaunchAttributeValue* value) {
              Stream& stream = stream_at(call, handle);
              hint_of(stream, attribute) = std::bit_cast<Stream::Hint>(given(value));
              if (attribute == cudaLaunchAttributePriority) set_priority(stream, value->priority);
            });
  calls.add("cudaStreamGetAttribute",
            [](Call& call, StreamHandle handle, int attribute, cudaLaunchAttributeValue* value) {
              Stream& stream = stream_at(call, handle);
              given(value) = std::bit_cast<cudaLaunchAttributeValue>(hint_of(stream, attribute));
              if (attribute == cudaLaunchAttributePriority) value->priority = stream.priority;
            });
  calls.add("cudaStreamCopyAttributes", [](Call& call, StreamHandle to, StreamHandle from) {
    stream_at(call, to).hints = stream_at(call, from).hints;
  });
}

}  // namespace

void add_stream_calls(Calls& calls) {
  calls.add("cudaStreamCreate",
            [](Call& call, StreamHandle* stream) { given(stream) = create_stream(call, true, 0); });
  calls.add("cudaStreamCreateWithFlags", [](Call& call, StreamHandle* stream, unsigned flags) {
    given(stream) = stream_with_flags(call, flags, 0);
  });
  calls.add("cudaStreamCreateWithPriority",
            [](Call& call, StreamHandle* stream, unsigned flags, int priority) {
              given(stream) = stream_with_flags(call, flags, priority);
            });
  calls.add("cudaStreamDestroy", [](Call& call, StreamHandle stream) { destroy_stream(call, stream); });
  calls.add("cudaStreamSynchronize",
            [](Call& call, StreamHandle stream) { synchronize_stream(call, stream); });
  calls.add("cudaStreamQuery",
            [](Call& call, StreamHandle stream) { return readiness(is_stream_idle(call, stream)); });
  add_stream_queries(calls);
  add_event_calls(calls);
  add_host_functions(calls);
}

}  // namespace warpcheck::runtime
