// Streams, events and capture.
#include "device/streams.hpp"

#include "api/driver/calls.hpp"
#include "api/runtime/capture.hpp"
#include "device/graphs/capture.hpp"

namespace warpcheck::driver {
namespace {

void add_capture_calls(Calls& calls) {
  calls.add_twins({"StreamBeginCapture_v2", "StreamBeginCaptureToGraph", "StreamEndCapture",
                   "StreamIsCapturing", "ThreadExchangeStreamCaptureMode"});
  calls.add("cuStreamBeginCapture",
            [](Call& call, StreamHandle stream) { begin_capture(call, stream, CaptureMode::global); });
  calls.add("cuStreamGetCaptureInfo",
            [](Call& call, StreamHandle handle, cudaStreamCaptureStatus* status, uint64_t* id) {
              const Stream& stream = stream_at(call, handle);
              given(status) = runtime::status_of(stream);
              if (stream.end.capture) set_if_wanted(id, stream.end.capture->id);
            });
  calls.add_twin("cuStreamGetCaptureInfo_v2", "cudaStreamGetCaptureInfo_v2");
  calls.add_twin("cuStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo@13");
  calls.add_twin("cuStreamUpdateCaptureDependencies", "cudaStreamUpdateCaptureDependencies@12");
  calls.add_twin("cuStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies@13");
}

}  // namespace

void add_stream_calls(Calls& calls) {
  calls.add_twin("cuStreamCreate", "cudaStreamCreateWithFlags");
  calls.add_twins({"LaunchHostFunc", "StreamAddCallback", "StreamCopyAttributes", "StreamCreateWithPriority",
                   "StreamDestroy_v2", "StreamGetAttribute", "StreamGetDevice", "StreamGetFlags",
                   "StreamGetId", "StreamGetPriority", "StreamQuery", "StreamSetAttribute",
                   "StreamSynchronize", "StreamWaitEvent"});
  calls.add("cuStreamGetCtx", [](Call& call, StreamHandle stream, ContextHandle* context) {
    given(context) = handle_of_context(stream_at(call, stream).context);
  });
  calls.add("cuStreamGetCtx_v2",
            [](Call& call, StreamHandle stream, ContextHandle* context, void** green_context) {
              set_if_wanted(context, handle_of_context(stream_at(call, stream).context));
              set_if_wanted(green_context, nullptr);
            });
  calls.add_twin("cuEventCreate", "cudaEventCreateWithFlags");
  calls.add_twins({"EventDestroy_v2", "EventElapsedTime_v2", "EventQuery", "EventRecord",
                   "EventRecordWithFlags", "EventSynchronize"});
  add_capture_calls(calls);
}

}  // namespace warpcheck::driver
