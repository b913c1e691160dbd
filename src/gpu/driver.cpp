#include "gpu/driver.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "loader/refusal.hpp"

namespace warpcheck::gpu {

void* driver_symbol(const char* symbol) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  return driver != nullptr ? next_dlsym(driver, symbol) : nullptr;
}

void* required_symbol(const char* symbol) {
  void* address = driver_symbol(symbol);
  if (address == nullptr)
    loader::refuse(std::string("the GPU's driver has no ") + symbol,
                   "--gpu needs a driver for CUDA 12.5 or later");
  return address;
}

std::string name_of(CUresult error) {
  const char* name = nullptr;
  WARPCHECK_DRIVER(cuGetErrorName)(error, &name);
  return name != nullptr ? name : "error " + std::to_string(error);
}

uint64_t number_of_context(CUcontext context) {
  unsigned long long id = 0;
  return WARPCHECK_DRIVER(cuCtxGetId)(context, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

CUgraph graph_capturing(CUstream stream) {
  using GetInfo =
      CUresult(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**, size_t*);
  static auto* const get_info = reinterpret_cast<GetInfo*>(required_symbol("cuStreamGetCaptureInfo_v2"));
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  // The legacy stream cannot be captured, and asking about it while another is would be an error.
  const bool is_legacy = stream == nullptr || stream == CU_STREAM_LEGACY;
  if (!is_legacy) get_info(stream, &status, nullptr, &graph, nullptr, nullptr);
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

// CUDA 12.4 brought PTX 8.4, and 13.0 brought 9.0. Only 12.6 to 12.9 are one behind.
int newest_ptx_version() {
  int version = 0;
  WARPCHECK_DRIVER(cuDriverGetVersion)(&version);
  const int ptx = (version / 1000 - 4) * 10 + std::min(version % 1000 / 10, 9);
  return ptx > 85 && ptx < 90 ? ptx - 1 : ptx;
}

}  // namespace warpcheck::gpu
