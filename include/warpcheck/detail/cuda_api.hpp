// The program's CUDA runtime, as the host library sees it.
#pragma once

#include <cuda_runtime_api.h>

#include <warpcheck/detail/cuda_abi.hpp>

namespace warpcheck::detail {

// What stream 0 means depends on how the calling file was compiled.
[[maybe_unused]] static inline cudaStream_t resolved(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (stream == nullptr) return cudaStreamPerThread;
#endif
  return stream;
}

struct WC_DETAIL_HIDDEN linked_runtime {
  static int device_count(int* count) { return cudaGetDeviceCount(count); }
  static int current_device(int* device) { return cudaGetDevice(device); }
  static int select_device(int device) { return cudaSetDevice(device); }
  static int synchronize_device() { return cudaDeviceSynchronize(); }
  static int synchronize_stream(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
  static int create_stream(cudaStream_t* stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  }

  static int copy_and_wait(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return error != cudaSuccess ? error : cudaStreamSynchronize(stream);
  }

  static int map_host_memory(void* memory, std::size_t bytes, void** on_device) {
    const cudaError_t error =
        cudaHostRegister(memory, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable);
    return error != cudaSuccess ? error : cudaHostGetDevicePointer(on_device, memory, 0);
  }

  // A dead context cannot say, and its memory is still mapped.
  static bool is_mapped(const void* memory) {
    cudaPointerAttributes attributes{};
    return cudaPointerGetAttributes(&attributes, memory) != cudaSuccess ||
           attributes.type == cudaMemoryTypeHost;
  }

  static bool is_capturing(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(stream, &status) == cudaSuccess && status != cudaStreamCaptureStatusNone;
  }

  static void exchange_capture_mode(int* mode) {
    auto exchanged = static_cast<cudaStreamCaptureMode>(*mode);
    if (cudaThreadExchangeStreamCaptureMode(&exchanged) == cudaSuccess) *mode = exchanged;
  }

  static int limits_of(const void* kernel, int device, launch_limits* limits) {
    cudaFuncAttributes attributes{};
    cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    limits->kernel_threads = attributes.maxThreadsPerBlock;
    limits->kernel_registers = attributes.numRegs;
    limits->static_shared_bytes = static_cast<int>(attributes.sharedSizeBytes);
    limits->dynamic_shared_bytes = attributes.maxDynamicSharedSizeBytes;
    const auto read = [&](int& limit, cudaDeviceAttr attribute) {
      if (error == cudaSuccess) error = cudaDeviceGetAttribute(&limit, attribute, device);
    };
    read(limits->grid[0], cudaDevAttrMaxGridDimX);
    read(limits->grid[1], cudaDevAttrMaxGridDimY);
    read(limits->grid[2], cudaDevAttrMaxGridDimZ);
    read(limits->block[0], cudaDevAttrMaxBlockDimX);
    read(limits->block[1], cudaDevAttrMaxBlockDimY);
    read(limits->block[2], cudaDevAttrMaxBlockDimZ);
    read(limits->device_threads, cudaDevAttrMaxThreadsPerBlock);
    read(limits->opt_in_shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin);
    return error;
  }

  static const char* symbol_of([[maybe_unused]] const void* kernel) {
    const char* symbol = nullptr;
#if CUDART_VERSION >= 12030
    if (cudaFuncGetName(&symbol, kernel) != cudaSuccess) clear_error();
#endif
    return symbol;
  }

  static const char* error_name(int error) { return cudaGetErrorName(static_cast<cudaError_t>(error)); }
  static const char* error_text(int error) { return cudaGetErrorString(static_cast<cudaError_t>(error)); }
  static void clear_error() { static_cast<void>(cudaGetLastError()); }

  static const cuda_api& api() {
    static constexpr cuda_api table{device_count,
                                    current_device,
                                    select_device,
                                    synchronize_device,
                                    synchronize_stream,
                                    create_stream,
                                    copy_and_wait,
                                    map_host_memory,
                                    is_mapped,
                                    is_capturing,
                                    exchange_capture_mode,
                                    limits_of,
                                    symbol_of,
                                    error_name,
                                    error_text,
                                    clear_error};
    return table;
  }
};

}  // namespace warpcheck::detail
