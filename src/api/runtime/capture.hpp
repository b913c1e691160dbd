#pragma once

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

inline cudaStreamCaptureStatus status_of(const Stream& stream) {
  if (!stream.end.capture) return cudaStreamCaptureStatusNone;
  return stream.end.capture->is_invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace warpcheck::runtime
