// Prints what the runtime answers to flags, attributes and other arguments that are easy to overlook. The
// answers of a real GPU are recorded beside this file.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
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

void batches() {
  cudaStream_t stream = new_stream();
  int* device = nullptr;
  int* pinned = nullptr;
  cudaMalloc(&device, 8);
  cudaMallocHost(&pinned, 16);
  pinned[0] = 5, pinned[1] = 6;
  void* to[]{device + 1, device};
  const void* from[]{pinned, pinned + 1};
  size_t sizes[]{4, 4};
  size_t start = 0;
  cudaMemcpyAttributes attributes{};
  const auto copy = [&](size_t count, size_t attribute_count, cudaStream_t on) {
    return cudaMemcpyBatchAsync(to, from, sizes, count, &attributes, &start, attribute_count, on);
  };
  SHOW(copy(2, 1, stream));
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  SHOW(copy(2, 1, stream));
  SHOW(cudaMemcpy(pinned + 2, device, 8, cudaMemcpyDefault));
  SHOW_VALUE(pinned[2] * 10 + pinned[3]);
  SHOW(copy(0, 1, stream));
  SHOW(copy(2, 0, stream));
  SHOW(copy(2, 1, nullptr));
  start = 1;
  SHOW(copy(2, 1, stream));
  start = 0;
  // The source may change as soon as such a call has returned.
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
  pinned[0] = 7;
  SHOW(copy(2, 1, stream));
  pinned[0] = 8;
  SHOW(cudaMemcpy(pinned + 2, device, 8, cudaMemcpyDefault));
  SHOW_VALUE(pinned[3]);
}

void node_queries() {
  cudaGraph_t graph = new_graph();
  cudaEvent_t event = nullptr;
  int* out = nullptr;
  cudaEventCreate(&event);
  cudaMalloc(&out, 8);
  int value = 3;
  void* arguments[]{static_cast<void*>(&out), &value};
  cudaKernelNodeParams kernel{reinterpret_cast<void*>(put), 2, 3, 16, arguments, nullptr};
  cudaMemsetParams fill{out, 0, 9, 4, 2, 1};
  cudaHostNodeParams host{[](void* /*data*/) {}, &value};
  cudaGraphNode_t launch = nullptr, other = nullptr, set = nullptr, copy = nullptr, call = nullptr;
  cudaGraphNode_t record = nullptr, wait = nullptr;
  cudaGraphAddKernelNode(&launch, graph, nullptr, 0, &kernel);
  cudaGraphAddKernelNode(&other, graph, &launch, 1, &kernel);
  cudaGraphAddMemsetNode(&set, graph, &other, 1, &fill);
  cudaGraphAddMemcpyNode1D(&copy, graph, &set, 1, out + 1, out, 4, cudaMemcpyDeviceToDevice);
  cudaGraphAddHostNode(&call, graph, &copy, 1, &host);
  cudaGraphAddEventRecordNode(&record, graph, &call, 1, event);
  cudaGraphAddEventWaitNode(&wait, graph, &record, 1, event);

  kernel = {}, fill = {}, host = {};
  SHOW(cudaGraphKernelNodeGetParams(launch, &kernel));
  SHOW_VALUE(kernel.gridDim.x * 1000 + kernel.blockDim.x * 100 + kernel.sharedMemBytes);
  SHOW_VALUE(kernel.func == reinterpret_cast<void*>(put) && *static_cast<int*>(kernel.kernelParams[1]) == 3);
  SHOW(cudaGraphKernelNodeGetParams(set, &kernel));
  SHOW(cudaGraphMemsetNodeGetParams(set, &fill));
  SHOW_VALUE(fill.dst == out && fill.value == 9 && fill.elementSize == 4 && fill.width == 2 &&
             fill.height == 1);
  cudaMemcpy3DParms moved{};
  SHOW(cudaGraphMemcpyNodeGetParams(copy, &moved));
  SHOW_VALUE(moved.dstPtr.ptr == out + 1 && moved.srcPtr.ptr == out && moved.extent.width == 4);
  SHOW_VALUE(moved.kind);
  SHOW(cudaGraphHostNodeGetParams(call, &host));
  SHOW_VALUE(host.userData == &value);
  cudaEvent_t found = nullptr;
  SHOW(cudaGraphEventRecordNodeGetEvent(record, &found));
  SHOW_VALUE(std::exchange(found, nullptr) == event);
  SHOW(cudaGraphEventWaitNodeGetEvent(wait, &found));
  SHOW_VALUE(found == event);
  SHOW(cudaGraphEventWaitNodeGetEvent(record, &found));

  cudaLaunchAttributeValue attribute{};
  attribute.priority = -1;
  SHOW(cudaGraphKernelNodeSetAttribute(launch, cudaLaunchAttributePriority, &attribute));
  SHOW(cudaGraphKernelNodeSetAttribute(set, cudaLaunchAttributePriority, &attribute));
  attribute.cooperative = 1;
  SHOW(cudaGraphKernelNodeSetAttribute(launch, cudaLaunchAttributeCooperative, &attribute));
  SHOW(cudaGraphKernelNodeCopyAttributes(other, launch));
  for (cudaGraphNode_t node : {launch, other}) {
    SHOW(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributePriority, &attribute));
    SHOW_VALUE(attribute.priority);
    SHOW(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &attribute));
    SHOW_VALUE(attribute.cooperative);
  }
  SHOW(cudaGraphKernelNodeGetAttribute(launch, numbered<cudaLaunchAttributeID>(999), &attribute));

  const std::string path = std::filesystem::temp_directory_path() / ("graph" + std::to_string(getpid()));
  SHOW(cudaGraphDebugDotPrint(graph, path.c_str(), 0));
  int edges = 0;
  std::ifstream file(path);
  for (std::string word; file >> word;) edges += word == "->" ? 1 : 0;
  SHOW_VALUE(edges);
  SHOW(cudaGraphDebugDotPrint(graph, (path + "/inside_a_file").c_str(), 0));
  std::filesystem::remove(path);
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
  if (part == "batches") batches();
  if (part == "node_queries") node_queries();
}
