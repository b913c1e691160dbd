// Prints what the runtime answers to flags, attributes and other arguments that are easy to overlook. The
// answers of a real GPU are recorded beside this file.
#include <string>
#include <vector>

#include "show.cuh"

__global__ void nothing() {}
__global__ void put(int* out, int value) { *out = value; }

// A value that the enumeration does not have.
template <class Enumeration>
Enumeration numbered(int number) {
  return static_cast<Enumeration>(number);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

cudaGraph_t new_graph() {
  cudaGraph_t graph = nullptr;
  cudaGraphCreate(&graph, 0);
  return graph;
}

cudaError_t launch_with(int id, int first_word) {
  cudaLaunchAttribute attribute{};
  attribute.id = numbered<cudaLaunchAttributeID>(id);
  attribute.val.priority = first_word;
  const cudaLaunchConfig_t config{1, 1, 0, nullptr, &attribute, 1};
  return cudaLaunchKernelEx(&config, nothing);
}

void devices() {
  unsigned flags = 0;
  int value = 0;
  size_t size = 0;
  SHOW(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  SHOW(cudaGetDeviceFlags(&flags));
  SHOW_VALUE(flags);
  SHOW(cudaInitDevice(0, 1 << 20, cudaInitDeviceFlagsAreValid));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield));
  SHOW(cudaChooseDevice(&value, nullptr));
  SHOW(cudaDeviceSetCacheConfig(numbered<cudaFuncCache>(9)));
  SHOW(cudaFuncSetCacheConfig(nothing, numbered<cudaFuncCache>(9)));
  SHOW(cudaFuncSetAttribute(nothing, numbered<cudaFuncAttribute>(3), 1));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  cudaFuncAttributes attributes{};
  SHOW(cudaFuncGetAttributes(&attributes, nothing));
  SHOW_VALUE(attributes.preferredShmemCarveout);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&value, nothing, 32, 0, 8));
  SHOW(launch_with(999, 0));
  SHOW(launch_with(cudaLaunchAttributeIgnore, 7));
  SHOW(launch_with(cudaLaunchAttributePriority, -1));
  SHOW(launch_with(cudaLaunchAttributeSynchronizationPolicy, 1));
  SHOW(launch_with(cudaLaunchAttributeDeviceUpdatableKernelNode, 0));
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  SHOW(cudaDeviceGetGraphMemAttribute(0, numbered<cudaGraphMemAttributeType>(9), &size));
  SHOW(cudaDeviceGetGraphMemAttribute(99, cudaGraphMemAttrUsedMemCurrent, &size));
  size = 1;
  SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &size));
  size = 0;
  SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &size));
  SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &size));
}

void streams() {
  const cudaStream_t stream = new_stream();
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  int priority = 0;
  cudaLaunchAttributeValue value{};
  SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  SHOW(cudaEventCreate(&event));
  SHOW(cudaEventRecordWithFlags(event, stream, 2));
  SHOW(cudaStreamWaitEvent(stream, event, 2));
  SHOW(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
  SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  value.priority = -2;
  SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
  SHOW(cudaStreamGetPriority(stream, &priority));
  SHOW_VALUE(priority);
  auto mode = numbered<cudaStreamCaptureMode>(3);
  SHOW(cudaThreadExchangeStreamCaptureMode(&mode));
  SHOW(cudaStreamBeginCapture(stream, numbered<cudaStreamCaptureMode>(3)));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0, 2));
  SHOW(cudaStreamEndCapture(stream, &graph));
}

void callbacks() {
  static int* memory = nullptr;
  cudaMalloc(&memory, 4);
  const auto calls_cuda = [](void* /*data*/) {
    int value = 0;
    SHOW(cudaFree(memory));
    SHOW(cudaMalloc(&memory, 4));
    SHOW_LAUNCH(nothing<<<1, 1>>>());
    SHOW(cudaGetDevice(&value));
    SHOW(cudaGetDeviceCount(&value));
    SHOW(cudaSetDevice(0));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceSynchronize());
  };
  nothing<<<1, 1>>>();
  cudaLaunchHostFunc(nullptr, calls_cuda, nullptr);
  const cudaError_t waited = cudaDeviceSynchronize();
  SHOW(waited);
}

void memory() {
  std::vector<char> host(1 << 16);
  unsigned flags = 0;
  char* device = nullptr;
  cudaMalloc(&device, 64);
  SHOW(cudaHostRegister(host.data(), host.size(), cudaHostRegisterPortable));
  SHOW(cudaHostGetFlags(&flags, host.data()));
  SHOW_VALUE(flags);
  SHOW(cudaHostUnregister(host.data()));
  cudaMemcpy3DPeerParms copy{};
  copy.srcPtr = {device, 8, 8, 1};
  copy.dstPtr = {device + 8, 8, 8, 1};
  copy.extent = {8, 1, 1};
  copy.srcDevice = 99;
  SHOW(cudaMemcpy3DPeer(&copy));

  cudaMemPool_t pool = nullptr;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  access.flags = cudaMemAccessFlagsProtNone;
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  access = {{cudaMemLocationTypeDevice, 99}, cudaMemAccessFlagsProtReadWrite};
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  access = {{cudaMemLocationTypeInvalid, 0}, cudaMemAccessFlagsProtReadWrite};
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
}

void graphs() {
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  size_t bytes = 0;
  cudaMemAllocNodeParams allocation{};
  allocation.bytesize = 64;
  SHOW(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation));
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location = {cudaMemLocationTypeDevice, 99};
  SHOW(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation));
  allocation.poolProps.location.id = 0;
  SHOW(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation));
  SHOW(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph));
  SHOW(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
  SHOW_VALUE(bytes);
  SHOW(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUpload));
  SHOW(cudaGraphInstantiate(&executable, graph, 0));
  SHOW(cudaGraphUpload(executable, stream));
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaMemsetAsync(allocation.dptr, 0, 64, stream));
  SHOW(cudaFreeAsync(allocation.dptr, stream));
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaStreamSynchronize(stream));
  SHOW(cudaFree(allocation.dptr));

  // A capture into an existing graph takes only that graph's nodes.
  graph = new_graph();
  SHOW(cudaStreamBeginCaptureToGraph(stream, graph, &node, nullptr, 1, cudaStreamCaptureModeGlobal));
}

// The argument names a part.
int main(int /*argc*/, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string part = argv[1];
  if (part == "devices") devices();
  if (part == "streams") streams();
  if (part == "callbacks") callbacks();
  if (part == "memory") memory();
  if (part == "graphs") graphs();
}
