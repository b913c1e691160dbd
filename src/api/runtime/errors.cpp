#include "api/runtime/errors.hpp"

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {
namespace {

constexpr const char* kUnknown = "unrecognized error code";

}  // namespace

// Programs print these, and some compare them. An error that the CPU device never gives has its name instead.
const char* text_of(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInitializationError:
      return "initialization error";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidPitchValue:
      return "invalid pitch argument";
    case cudaErrorInvalidSymbol:
      return "invalid device symbol";
    case cudaErrorInvalidChannelDescriptor:
      return "invalid channel descriptor";
    case cudaErrorInvalidMemcpyDirection:
      return "invalid copy direction for memcpy";
    case cudaErrorInvalidDeviceFunction:
      return "invalid device function";
    case cudaErrorNoDevice:
      return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorInvalidKernelImage:
      return "device kernel image is invalid";
    case cudaErrorDeviceUninitialized:
      return "invalid device context";
    case cudaErrorInvalidPtx:
      return "a PTX JIT compilation failed";
    case cudaErrorFileNotFound:
      return "file not found";
    case cudaErrorSymbolNotFound:
      return "named symbol not found";
    case cudaErrorContextIsDestroyed:
      return "context is destroyed";
    case cudaErrorUnsupportedLimit:
      return "limit is not supported on this architecture";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorIllegalState:
      return "the operation cannot be performed in the present state";
    case cudaErrorNotReady:
      return "device not ready";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources:
      return "too many resources requested for launch";
    case cudaErrorLaunchTimeout:
      return "the launch timed out and was terminated";
    case cudaErrorPeerAccessAlreadyEnabled:
      return "peer access is already enabled";
    case cudaErrorPeerAccessNotEnabled:
      return "peer access has not been enabled";
    case cudaErrorAssert:
      return "device-side assert triggered";
    case cudaErrorHostMemoryAlreadyRegistered:
      return "part or all of the requested memory range is already mapped";
    case cudaErrorHostMemoryNotRegistered:
      return "pointer does not correspond to a registered memory region";
    case cudaErrorIllegalInstruction:
      return "an illegal instruction was encountered";
    case cudaErrorMisalignedAddress:
      return "misaligned address";
    case cudaErrorInvalidPc:
      return "invalid program counter";
    case cudaErrorLaunchFailure:
      return "unspecified launch failure";
    case cudaErrorCooperativeLaunchTooLarge:
      return "too many blocks in cooperative launch";
    case cudaErrorNotPermitted:
      return "operation not permitted";
    case cudaErrorNotSupported:
      return "operation not supported";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    case cudaErrorCudartUnloading:
      return "driver shutting down";
    case cudaErrorMapBufferObjectFailed:
      return "mapping of buffer object failed";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
    case cudaErrorNotMapped:
      return "resource not mapped";
    case cudaErrorPeerAccessUnsupported:
      return "peer access is not supported between these two devices";
    case cudaErrorSetOnActiveProcess:
      return "cannot set while device is active in this process";
    case cudaErrorStreamCaptureMerge:
      return "operation would result in a merge of separate capture sequences";
    case cudaErrorStreamCaptureUnmatched:
      return "capture was not ended in the same stream as it began";
    case cudaErrorStreamCaptureUnjoined:
      return "capturing stream has unjoined work";
    case cudaErrorStreamCaptureIsolation:
      return "dependency created on uncaptured work in another stream";
    case cudaErrorStreamCaptureImplicit:
      return "operation would make the legacy stream depend on a capturing blocking stream";
    case cudaErrorCapturedEvent:
      return "operation not permitted on an event last recorded in a capturing stream";
    case cudaErrorStreamCaptureWrongThread:
      return "attempt to terminate a thread-local capture sequence from another thread";
    case cudaErrorGraphExecUpdateFailure:
      return "the graph update was not performed because it included changes which violated constraints "
             "specific to instantiated graph update";
    case cudaErrorUnknown:
      return "unknown error";
    default:
      return name_of(error);
  }
}

cudaError_t code_of(Error error) {
  switch (error) {
    case Error::none:
      return cudaSuccess;
    case Error::invalid_launch_shape:
      return major_version == 12 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue;
    case Error::invalid_value:
      return cudaErrorInvalidValue;
    case Error::invalid_handle:
      return cudaErrorInvalidResourceHandle;
    case Error::invalid_device:
      return cudaErrorInvalidDevice;
    case Error::invalid_function:
      return cudaErrorInvalidDeviceFunction;
    case Error::invalid_symbol:
      return cudaErrorInvalidSymbol;
    case Error::invalid_pitch:
      return cudaErrorInvalidPitchValue;
    case Error::invalid_copy_direction:
      return cudaErrorInvalidMemcpyDirection;
    case Error::invalid_texel_format:
      return cudaErrorInvalidChannelDescriptor;
    case Error::invalid_filter:
      return cudaErrorInvalidFilterSetting;
    case Error::invalid_normalization:
      return cudaErrorInvalidNormSetting;
    case Error::illegal_state:
      return cudaErrorIllegalState;
    case Error::not_supported:
      return cudaErrorNotSupported;
    case Error::unsupported_limit:
      return cudaErrorUnsupportedLimit;
    case Error::out_of_memory:
      return cudaErrorMemoryAllocation;
    case Error::called_after_fork:
    case Error::not_initialized:
      return cudaErrorInitializationError;
    case Error::called_in_callback:
    case Error::not_permitted:
      return cudaErrorNotPermitted;
    case Error::too_many_registers:
      return cudaErrorLaunchOutOfResources;
    case Error::invalid_cluster_size:
      return cudaErrorInvalidClusterSize;
    case Error::cooperative_grid_too_large:
      return cudaErrorCooperativeLaunchTooLarge;
    case Error::peer_access_unsupported:
      return cudaErrorPeerAccessUnsupported;
    case Error::peer_access_already_enabled:
      return cudaErrorPeerAccessAlreadyEnabled;
    case Error::peer_access_not_enabled:
      return cudaErrorPeerAccessNotEnabled;
    case Error::host_memory_already_registered:
      return cudaErrorHostMemoryAlreadyRegistered;
    case Error::host_memory_not_registered:
      return cudaErrorHostMemoryNotRegistered;
    case Error::graph_update_failed:
      return cudaErrorGraphExecUpdateFailure;
    case Error::no_context:
      return cudaErrorDeviceUninitialized;
    case Error::context_destroyed:
      return cudaErrorContextIsDestroyed;
    case Error::invalid_image:
      return cudaErrorInvalidKernelImage;
    case Error::invalid_ptx:
      return cudaErrorInvalidPtx;
    case Error::operating_system:
      return cudaErrorOperatingSystem;
    case Error::file_not_found:
      return cudaErrorFileNotFound;
    case Error::not_found:
      return cudaErrorSymbolNotFound;
    case Error::capture_unsupported:
      return cudaErrorStreamCaptureUnsupported;
    case Error::capture_invalidated:
      return cudaErrorStreamCaptureInvalidated;
    case Error::capture_merge:
      return cudaErrorStreamCaptureMerge;
    case Error::capture_unmatched:
      return cudaErrorStreamCaptureUnmatched;
    case Error::capture_unjoined:
      return cudaErrorStreamCaptureUnjoined;
    case Error::capture_isolation:
      return cudaErrorStreamCaptureIsolation;
    case Error::capture_implicit:
      return cudaErrorStreamCaptureImplicit;
    case Error::capture_wrong_thread:
      return cudaErrorStreamCaptureWrongThread;
    case Error::captured_event:
      return cudaErrorCapturedEvent;
    case Error::assertion:
      return cudaErrorAssert;
    case Error::trap:
      return cudaErrorLaunchFailure;
    case Error::illegal_address:
      return cudaErrorIllegalAddress;
    case Error::illegal_instruction:
      return cudaErrorIllegalInstruction;
    case Error::invalid_program_counter:
      return cudaErrorInvalidPc;
    case Error::timeout:
      return cudaErrorLaunchTimeout;
  }
  return cudaErrorUnknown;
}

cudaError_t& last_error() {
  static thread_local cudaError_t code = cudaSuccess;
  return code;
}

const char* name_of(cudaError_t code) {
#define WARPCHECK_ERROR(name) \
  if (code == (name)) return #name;
  WARPCHECK_ERROR(cudaSuccess)
#include "error_names.inc"
  return kUnknown;
}

void add_error_calls(Calls& calls) {
  calls.add_plain("cudaGetErrorName", name_of);
  calls.add_plain("cudaGetErrorString", +[](cudaError_t code) { return text_of(code); });
  calls.add_plain("cudaGetLastError", +[] { return std::exchange(last_error(), cudaSuccess); });
  calls.add_plain("cudaPeekAtLastError", +[] { return last_error(); });
}

}  // namespace warpcheck::runtime
