// Prints what the runtime answers to misuse. The answers of a real GPU are recorded beside this file.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <vector>

// Also shows whether the call left its error as the last one.
#define SHOW(...)                                                                           \
  do {                                                                                      \
    const cudaError_t returned = (__VA_ARGS__);                                             \
    std::printf("%s: %s, then %s\n", #__VA_ARGS__, cudaGetErrorName(returned),              \
                cudaGetErrorName(cudaGetLastError()));                                      \
  } while (false)
#define SHOW_LAUNCH(...) SHOW((__VA_ARGS__, cudaPeekAtLastError()))
#define SHOW_VALUE(...) std::printf("%s = %lld\n", #__VA_ARGS__, static_cast<long long>(__VA_ARGS__))

__device__ int table[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void with_shared(int* out) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = 1;
  __syncthreads();
  if (out != nullptr) *out = tile[1];
}
__global__ void asserts(int value) { assert(value > 0); }
__global__ void traps() { __trap(); }
void host_function() {}

void allocations() {
  char *device = nullptr, *pinned = nullptr, *other = nullptr;
  std::vector<char> host(8192);
  size_t pitch = 0;
  SHOW(cudaMalloc(&other, 0));
  SHOW_VALUE(other == nullptr);
  SHOW(cudaMalloc(&other, size_t{1} << 50));
  SHOW(cudaMalloc(&other, ~size_t{0}));
  SHOW(cudaMalloc(nullptr, 4));
  SHOW(cudaMallocHost(&other, 0));
  SHOW(cudaHostAlloc(&other, 4, 64));
  SHOW(cudaMallocPitch(&other, &pitch, 513, 3));
  SHOW_VALUE(pitch);
  SHOW(cudaFreeAsync(other, nullptr));
  SHOW(cudaMalloc(&device, 100));
  SHOW(cudaMallocHost(&pinned, 100));
  SHOW(cudaFree(nullptr));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFree(device + 4));
  SHOW(cudaFree(host.data()));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(host.data()));
  SHOW(cudaHostGetDevicePointer(&other, host.data(), 0));
  SHOW(cudaHostGetDevicePointer(&other, pinned, 0));
  SHOW_VALUE(other == pinned);
  SHOW(cudaHostUnregister(host.data()));
  SHOW(cudaHostRegister(host.data(), 4096, 0));
  SHOW(cudaHostRegister(host.data() + 8, 8, 0));
  SHOW(cudaHostRegister(pinned, 8, 0));
  SHOW(cudaHostRegister(host.data(), 0, 0));
  SHOW(cudaHostUnregister(host.data() + 8));
  SHOW(cudaHostUnregister(host.data()));
  cudaPointerAttributes attributes{};
  for (char* pointer : {device + 4, pinned, host.data(), static_cast<char*>(nullptr)}) {
    SHOW(cudaPointerGetAttributes(&attributes, pointer));
    std::printf("type %d on %d, device %d, host %d\n", attributes.type, attributes.device,
                attributes.devicePointer == pointer, attributes.hostPointer == pointer);
  }
  SHOW(cudaFree(device));
  SHOW(cudaFree(device));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFreeHost(pinned));
}

void copies() {
  char *device = nullptr, *second = nullptr, *pinned = nullptr;
  char host[4096] = {};
  cudaMalloc(&device, 1024);
  cudaMalloc(&second, 4096);
  cudaMallocHost(&pinned, 1024);
  SHOW(cudaMemcpy(device, host, 1025, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device + 1000, 25, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned, second, 1025, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, static_cast<cudaMemcpyKind>(9)));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, second, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, second, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(pinned, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDefault));
  SHOW(cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 512, host, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 1008, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 1025));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset(pinned, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset2D(device, 8, 0, 16, 2));
  SHOW(cudaMemset2D(device, 512, 0, 16, 3));
  SHOW(cudaMemcpyToSymbol(table, host, 17));
  SHOW(cudaMemcpyToSymbol(table, host, 4, 16));
  SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyToSymbol(host, host, 4));
  SHOW(cudaMemcpyFromSymbol(host, table, 4, 12));
  SHOW(cudaMemcpyFromSymbol(host, table, 4, 0, cudaMemcpyHostToDevice));
  void* address = nullptr;
  SHOW(cudaGetSymbolAddress(&address, host));
  SHOW(cudaGetSymbolAddress(&address, table));
  SHOW(cudaFree(address));
  cudaFree(second);
  SHOW(cudaMemcpy(second, host, 4, cudaMemcpyHostToDevice));
}

void launches() {
  SHOW_LAUNCH(nothing<<<0, 1>>>());
  SHOW_LAUNCH(nothing<<<1, 0>>>());
  SHOW_LAUNCH(nothing<<<1, 1025>>>());
  SHOW_LAUNCH(nothing<<<1, dim3(32, 33)>>>());
  SHOW_LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
  SHOW_LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
  SHOW_LAUNCH(nothing<<<0x80000000U, 1>>>());
  SHOW_LAUNCH(nothing<<<1, 1, 49152>>>());
  SHOW_LAUNCH(nothing<<<1, 1, 49153>>>());
  SHOW_LAUNCH(with_shared<<<1, 32, 45057>>>(nullptr));
  SHOW_LAUNCH(bounded<<<1, 65>>>());
  SHOW(cudaLaunchKernel(nothing, 1, 1025, nullptr));
  SHOW(cudaLaunchKernel(host_function, 1, 1, nullptr));
  SHOW(cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr));
  SHOW(cudaLaunchCooperativeKernel(nothing, 100000, 1024, nullptr));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  SHOW_LAUNCH(with_shared<<<1, 32, 60000>>>(nullptr));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 16));
  SHOW_LAUNCH(with_shared<<<1, 32, 17>>>(nullptr));
  cudaFuncAttributes attributes{};
  SHOW(cudaFuncGetAttributes(&attributes, host_function));
  SHOW(cudaFuncGetAttributes(&attributes, bounded));
  SHOW_VALUE(attributes.maxThreadsPerBlock);
  SHOW_VALUE(attributes.maxDynamicSharedSizeBytes);
  SHOW(cudaFuncGetAttributes(&attributes, with_shared));
  SHOW_VALUE(attributes.sharedSizeBytes);
  SHOW_VALUE(attributes.ptxVersion);
  int blocks = -1;
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, nothing, 2048, 0));
  SHOW_VALUE(blocks);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, nothing, 0, 0));
  // A call that succeeds leaves the last error alone.
  nothing<<<0, 1>>>();
  nothing<<<1, 1>>>();
  SHOW(cudaDeviceSynchronize());
}

void devices_streams_and_events() {
  int value = 0;
  size_t limit = 0;
  cudaDeviceProp properties{};
  SHOW(cudaSetDevice(99));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaGetDeviceProperties(&properties, 99));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
  SHOW(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(255), 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaSetDeviceFlags(0x10000));
  for (const cudaLimit which : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize}) {
    SHOW(cudaDeviceGetLimit(&limit, which));
  }
  SHOW_VALUE(limit);
  cudaStream_t stream = nullptr;
  cudaEvent_t first = nullptr, second = nullptr, untimed = nullptr;
  float time = 0;
  SHOW(cudaStreamCreateWithFlags(&stream, 8));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 99));
  SHOW(cudaStreamGetPriority(stream, &value));
  SHOW_VALUE(value);
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaEventCreateWithFlags(&first, 64));
  cudaEventCreate(&first);
  cudaEventCreate(&second);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SHOW(cudaEventQuery(first));
  SHOW(cudaEventSynchronize(first));
  SHOW(cudaStreamWaitEvent(stream, first));
  SHOW(cudaEventElapsedTime(&time, first, second));
  cudaEventRecord(first, stream);
  cudaEventRecord(untimed, stream);
  cudaStreamSynchronize(stream);
  SHOW(cudaEventElapsedTime(&time, first, untimed));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));

  cudaGraph_t graph = nullptr;
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamSynchronize(stream));
  SHOW_LAUNCH(nothing<<<1, 1, 0, stream>>>());
  SHOW(cudaStreamEndCapture(stream, &graph));
  void* memory = nullptr;
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaMalloc(&memory, 4));
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SHOW(cudaMalloc(&memory, 4));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaStreamEndCapture(stream, &graph));
}

void after_a_fatal_fault() {
  void* memory = nullptr;
  int value = 0;
  cudaStream_t stream = nullptr;
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&memory, 4));
  SHOW(cudaFree(nullptr));
  SHOW(cudaStreamCreate(&stream));
  SHOW_LAUNCH(nothing<<<1, 1>>>());
  SHOW(cudaGetDevice(&value));
  SHOW(cudaGetDeviceCount(&value));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
  SHOW(cudaSetDevice(0));
  SHOW(cudaDeviceReset());
  SHOW(cudaMalloc(&memory, 4));
}

int main(int argc, char** argv) {
  if (argc > 1) {
    if (std::strcmp(argv[1], "assert") == 0) asserts<<<1, 1>>>(0);
    if (std::strcmp(argv[1], "trap") == 0) traps<<<1, 1>>>();
    after_a_fatal_fault();
    return 0;
  }
  allocations();
  copies();
  launches();
  devices_streams_and_events();
}
