// Prints what the runtime answers to misuse. The answers of a real GPU are recorded beside this file.
#include <cassert>
#include <cstdio>
#include <string>
#include <vector>

#include "show.cuh"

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

void pools() {
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;
  char *memory = nullptr, *plain = nullptr;
  unsigned long long bytes = 1;
  cudaStreamCreate(&stream);
  SHOW(cudaMallocAsync(&memory, 0, stream));
  SHOW_VALUE(memory == nullptr);
  SHOW(cudaMallocAsync(&memory, size_t{1} << 50, stream));
  SHOW(cudaFreeAsync(nullptr, stream));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 99));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolDestroy(pool));
  SHOW(cudaMallocAsync(&memory, 1024, stream));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  SHOW_VALUE(bytes);
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
  SHOW(cudaMemPoolGetAttribute(pool, static_cast<cudaMemPoolAttr>(15), &bytes));
  SHOW(cudaFreeAsync(memory + 4, stream));
  SHOW(cudaFree(memory));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  SHOW_VALUE(bytes);
  cudaMallocHost(&plain, 4);
  SHOW(cudaFreeAsync(plain, stream));
  cudaMemPoolProps properties{};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 99};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  properties.location.id = 0;
  properties.maxSize = 64 << 20;
  SHOW(cudaMemPoolCreate(&pool, &properties));
  SHOW(cudaMallocFromPoolAsync(&memory, 256 << 20, pool, stream));
  SHOW(cudaMallocFromPoolAsync(&memory, 16, pool, stream));
  SHOW(cudaMemPoolDestroy(pool));
  SHOW(cudaFreeAsync(memory, stream));
  unsigned flags = 0;
  SHOW(cudaHostAlloc(&plain, 4, cudaHostAllocPortable | cudaHostAllocWriteCombined));
  SHOW(cudaHostGetFlags(&flags, plain));
  SHOW_VALUE(flags);
}

void graphs() {
  cudaGraph_t graph = nullptr, other = nullptr;
  cudaGraphNode_t first = nullptr, second = nullptr, foreign = nullptr, node = nullptr;
  cudaGraphExec_t executable = nullptr, again = nullptr;
  cudaGraphExecUpdateResultInfo update{};
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(nothing), 1, 1025};
  cudaMemsetParams fill{};
  SHOW(cudaGraphCreate(&graph, 1));
  SHOW(cudaGraphDestroy(nullptr));
  SHOW(cudaGraphLaunch(nullptr, nullptr));
  cudaGraphCreate(&graph, 0);
  cudaGraphCreate(&other, 0);
  cudaGraphAddEmptyNode(&foreign, other, nullptr, 0);
  SHOW(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  kernel.blockDim = 1;
  SHOW(cudaGraphAddKernelNode(&first, graph, nullptr, 1, &kernel));
  SHOW(cudaGraphAddKernelNode(&first, graph, &foreign, 1, &kernel));
  SHOW(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  const cudaGraphNode_t twice[] = {first, first};
  SHOW(cudaGraphAddEmptyNode(&second, graph, twice, 2));
  SHOW(cudaGraphAddEmptyNode(&second, graph, &first, 1));
  SHOW(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &first, &first, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphInstantiate(&executable, graph, 1 << 20));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphKernelNodeGetParams(second, &kernel));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, second, &kernel));
  SHOW(cudaGraphNodeSetEnabled(executable, second, 0));
  SHOW(cudaGraphExecUpdate(executable, other, &update));
  SHOW_VALUE(update.result);
  SHOW(cudaGraphNodeFindInClone(&node, first, other));
  cudaMalloc(&fill.dst, 16);
  fill.elementSize = 3, fill.width = 5, fill.height = 1;
  SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  fill.elementSize = 4;
  SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, fill.dst));

  cudaMemAllocNodeParams allocation{};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location.type = cudaMemLocationTypeDevice;
  allocation.bytesize = 64;
  SHOW(cudaGraphAddMemAllocNode(&node, other, nullptr, 0, &allocation));
  SHOW(cudaGraphClone(&graph, other));
  SHOW(cudaGraphDestroyNode(node));
  SHOW(cudaGraphInstantiate(&executable, other));
  SHOW(cudaGraphInstantiate(&again, other));
  SHOW(cudaGraphLaunch(executable, nullptr));
  SHOW(cudaGraphLaunch(executable, nullptr));
  SHOW(cudaFree(allocation.dptr));
  SHOW(cudaFree(allocation.dptr));
  SHOW(cudaGraphLaunch(executable, nullptr));
  SHOW(cudaDeviceSynchronize());
}

// Each misuse has a capture of its own, whose end shows whether it was spoilt.
#define SHOW_CAPTURED(...)                                       \
  do {                                                           \
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); \
    SHOW((__VA_ARGS__));                                         \
    SHOW(cudaStreamEndCapture(stream, &graph));                  \
  } while (false)

void captures() {
  cudaStream_t stream = nullptr, side = nullptr;
  cudaEvent_t inside = nullptr, outside = nullptr;
  cudaGraph_t graph = nullptr;
  cudaStreamCaptureStatus status{};
  char *device = nullptr, *memory = nullptr;
  char host[4] = {};
  cudaStreamCreate(&stream);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEventCreate(&inside);
  cudaEventCreate(&outside);
  cudaMalloc(&device, 4);
  cudaEventRecord(outside, side);
  cudaDeviceSynchronize();
  SHOW_CAPTURED(cudaStreamQuery(stream));
  SHOW_CAPTURED(cudaStreamQuery(side));
  SHOW_CAPTURED(cudaStreamSynchronize(side));
  SHOW_CAPTURED(cudaEventQuery(outside));
  SHOW_CAPTURED(cudaEventSynchronize(outside));
  SHOW_CAPTURED(cudaStreamIsCapturing(nullptr, &status));
  SHOW_CAPTURED(cudaMemcpy(device, host, 4, cudaMemcpyHostToDevice));
  SHOW_CAPTURED(cudaMemset(device, 0, 4));
  SHOW_CAPTURED(cudaMemcpyAsync(device, host, 4, cudaMemcpyHostToDevice, stream));
  SHOW_CAPTURED(cudaMemsetAsync(device, 0, 8, stream));
  SHOW_CAPTURED(nothing<<<1, 1>>>(), cudaPeekAtLastError());
  SHOW_CAPTURED(nothing<<<0, 1, 0, stream>>>(), cudaPeekAtLastError());
  SHOW_CAPTURED(cudaMallocHost(&memory, 4));
  SHOW_CAPTURED(cudaMallocAsync(&memory, 4, side));
  SHOW_CAPTURED(cudaFree(nullptr));
  SHOW_CAPTURED(cudaFreeAsync(device, stream));
  SHOW_CAPTURED(cudaStreamWaitEvent(stream, outside));
  SHOW_CAPTURED(cudaEventRecord(inside, stream), cudaEventQuery(inside));
  SHOW_CAPTURED(cudaEventRecord(inside, stream), cudaEventSynchronize(inside));
  SHOW_CAPTURED(cudaEventRecord(inside, stream), cudaStreamWaitEvent(side, inside));
  SHOW_CAPTURED(cudaEventRecord(inside, stream), cudaStreamWaitEvent(side, inside),
                cudaMemsetAsync(device, 0, 4, side));
  SHOW_CAPTURED(cudaEventRecord(inside, stream), cudaStreamWaitEvent(side, inside),
                cudaStreamEndCapture(side, &graph));
  SHOW(cudaEventQuery(inside));
  SHOW(cudaStreamWaitEvent(side, inside));
  SHOW(cudaEventRecordWithFlags(inside, side, cudaEventRecordExternal));
}

void arrays() {
  cudaArray_t array = nullptr, volume = nullptr;
  cudaMipmappedArray_t mipmap = nullptr;
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  const cudaChannelFormatDesc triple{8, 8, 8, 0, cudaChannelFormatKindUnsigned};
  const cudaChannelFormatDesc uneven{8, 16, 0, 0, cudaChannelFormatKindUnsigned};
  char host[4096] = {};
  SHOW(cudaMallocArray(&array, &triple, 4, 4));
  SHOW(cudaMallocArray(&array, &uneven, 4, 4));
  SHOW(cudaMallocArray(&array, &floats, 0, 4));
  SHOW(cudaMallocArray(&array, &floats, 1 << 20, 4));
  SHOW(cudaMallocArray(&array, &floats, 4, 4, cudaArrayLayered));
  SHOW(cudaMallocArray(&array, &floats, 4, 0, cudaArrayTextureGather));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 0, 4}));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 4, 0}, cudaArrayLayered));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 5, 6}, cudaArrayCubemap));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 4, 12}, cudaArrayCubemap));
  SHOW(cudaMalloc3DArray(&array, &floats, {4, 4, 2049}, cudaArrayLayered));
  SHOW(cudaMalloc3DArray(&volume, &floats, {4, 4, 4}));
  SHOW(cudaMallocMipmappedArray(&mipmap, &floats, {8, 4, 0}, 9));
  SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 3));
  SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 4));
  SHOW(cudaFreeMipmappedArray(mipmap));
  SHOW(cudaFreeArray(nullptr));
  SHOW(cudaMallocArray(&array, &floats, 8, 4));
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 64, 36, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 4, 0, host, 64, 32, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 0, 1, host, 64, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 2, 0, host, 64, 6, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 64, 32, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 64, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DFromArray(host, 64, array, 0, 0, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DFromArray(host, 64, array, 0, 0, 32, 4, cudaMemcpyDefault));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {host, 16, 4, 4}, copy.dstArray = volume, copy.extent = {4, 4, 5},
  copy.kind = cudaMemcpyHostToDevice;
  SHOW(cudaMemcpy3D(&copy));
  copy.extent = {4, 4, 4};
  SHOW(cudaMemcpy3D(&copy));
  copy.srcArray = array;
  SHOW(cudaMemcpy3D(&copy));

  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;
  cudaTextureDesc sampler{};
  cudaResourceDesc resource{};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.array.array = array;
  SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  char* device = nullptr;
  cudaMalloc(&device, 4096);
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {device + 4, floats, 64};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.linear = {device, floats, 0};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.linear = {device, floats, 8192};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.linear = {nullptr, floats, 64};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {device, floats, 4, 4, 48};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.pitch2D = {device, floats, 9, 4, 32};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.pitch2D = {device + 32, floats, 8, 4, 32};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  resource.res.pitch2D = {device, floats, 8, 4, 32};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(0));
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

// The argument names a part.
int main(int /*argc*/, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string part = argv[1];
  if (part == "allocations") allocations();
  if (part == "copies") copies();
  if (part == "launches") launches();
  if (part == "streams") devices_streams_and_events();
  if (part == "pools") pools();
  if (part == "graphs") graphs();
  if (part == "captures") captures();
  if (part == "arrays") arrays();
  if (part == "assert") asserts<<<1, 1>>>(0);
  if (part == "trap") traps<<<1, 1>>>();
  if (part == "assert" || part == "trap") after_a_fatal_fault();
}
