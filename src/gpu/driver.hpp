// The machine's real driver. Calls made through here pass the hooks by.
#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

namespace warpcheck::gpu {

// The C library's dlsym, which the hooks stand in front of.
void* next_dlsym(void* handle, const char* name);

// Null if there is no driver, or it lacks the symbol.
void* driver_symbol(const char* symbol);
// The same, but a driver that lacks it is refused.
void* required_symbol(const char* symbol);

#define WARPCHECK_QUOTED(symbol) #symbol
#define WARPCHECK_DRIVER(function)                                                                \
  ([] {                                                                                           \
    static void* const of_driver = ::warpcheck::gpu::required_symbol(WARPCHECK_QUOTED(function)); \
    return reinterpret_cast<decltype(&(function))>(of_driver);                                    \
  }())

std::string name_of(CUresult error);

// A call of our own that failed. The kernel that needed it then runs unchecked.
class DriverError : public std::runtime_error {
 public:
  DriverError(const std::string& what, CUresult error)
      : std::runtime_error(what + " (" + name_of(error) + ')') {}
};
inline void require(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) throw DriverError(what, result);
}

// While a stream is being captured, the driver would otherwise refuse our own allocations and waits.
class OutsideCapture {
 public:
  OutsideCapture() { WARPCHECK_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { WARPCHECK_DRIVER(cuThreadExchangeStreamCaptureMode)(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Makes a context current for a while. Null leaves the thread's own.
class InContext {
 public:
  explicit InContext(CUcontext context)
      : is_pushed_(context != nullptr && WARPCHECK_DRIVER(cuCtxPushCurrent)(context) == CUDA_SUCCESS) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) WARPCHECK_DRIVER(cuCtxPopCurrent)(&popped);
  }

 private:
  bool is_pushed_;
};

// Unlike its handle, a context's number is never given to another. It is 0 if there is no such context.
uint64_t number_of_context(CUcontext context = nullptr);
// The graph that the stream is being captured into, or null.
CUgraph graph_capturing(CUstream stream);
// The newest version of PTX that the driver can compile, such as 90 for 9.0.
int newest_ptx_version();

}  // namespace warpcheck::gpu
