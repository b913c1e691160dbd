// nvcc: -rdc=true cases/runtime/other_unit.cu
// builds: optimised
// Correct programs that lean on the runtime, and a few faults that only it can see.
#include <atomic>
#include <thread>

#include <cooperative_groups.h>

#include "case.cuh"

constexpr int kCount = 64;

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

cudaStream_t new_stream(int priority = 0) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority);
  return stream;
}

cudaEvent_t recorded_on(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, stream);
  return event;
}

int* pinned_zeros(size_t count) {
  int* values = nullptr;
  cudaMallocHost(&values, count * sizeof(int));
  std::fill_n(values, count, 0);
  return values;
}

// The copy behind `filled` may still be under way on the default stream when the call returns.
int* device_zeros() {
  int* values = filled(kCount, 0);
  cudaDeviceSynchronize();
  return values;
}

bool ends_with(const int* values, int expected) {
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(values, kCount, expected) &&
         cudaGetLastError() == cudaSuccess;
}

__global__ void await(const volatile int* flag) {
  while (*flag == 0) continue;
}

CASE(kernel_waits_for_host) {
  volatile int* flag = pinned_zeros(1);
  const cudaStream_t stream = new_stream();
  const cudaEvent_t start = recorded_on(stream);
  await<<<1, 32, 0, stream>>>(flag);
  const cudaEvent_t end = recorded_on(stream);
  const bool was_pending =
      cudaStreamQuery(stream) == cudaErrorNotReady && cudaEventQuery(end) == cudaErrorNotReady;
  *flag = 1;
  while (cudaEventQuery(end) == cudaErrorNotReady) continue;
  float time = 0;
  return was_pending && cudaEventElapsedTime(&time, start, end) == cudaSuccess && time > 0;
}

__global__ void take_turns(int* turn, int parity) {
  for (int mine = parity; mine < 10; mine += 2) {
    while (atomicCAS(turn, mine, mine + 1) != mine) continue;
  }
}

CASE(kernels_wait_for_each_other) {
  int* turn = device_zeros();
  take_turns<<<1, 1, 0, new_stream()>>>(turn, 1);
  take_turns<<<1, 1, 0, new_stream()>>>(turn, 0);
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(turn, 1, 10);
}

__global__ void claim(int* first, int name) { atomicCAS(first, 0, name); }

CASE(priorities) {
  volatile int* flag = pinned_zeros(1);
  int* first = device_zeros();
  const cudaStream_t gate = new_stream();
  await<<<1, 1, 0, gate>>>(flag);
  const cudaEvent_t opened = recorded_on(gate);
  for (const int priority : {0, -1}) {
    const cudaStream_t stream = new_stream(priority);
    cudaStreamWaitEvent(stream, opened);
    claim<<<1, 1, 0, stream>>>(first, 10 + priority);
  }
  *flag = 1;
  return cudaDeviceSynchronize() == cudaSuccess && all_equal(first, 1, 9);
}

void triple(void* values) {
  for (int index = 0; index < kCount; ++index) static_cast<int*>(values)[index] *= 3;
}

CASE(host_function_in_stream_order) {
  int* values = pinned_zeros(kCount);
  const cudaStream_t stream = new_stream();
  add<<<1, kCount, 0, stream>>>(values, 2);
  cudaLaunchHostFunc(stream, triple, values);
  add<<<1, kCount, 0, stream>>>(values, 1);
  return ends_with(values, 7);
}

CASE(built_graph) {
  int* values = pinned_zeros(kCount);
  int amount = 1;
  void* arguments[] = {&values, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, kCount, 0, arguments};
  const cudaHostNodeParams host{triple, values};
  cudaGraph_t inner = nullptr, outer = nullptr;
  cudaGraphNode_t adding = nullptr, tripling = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphCreate(&inner, 0);
  cudaGraphCreate(&outer, 0);
  cudaGraphAddHostNode(&tripling, inner, nullptr, 0, &host);
  cudaGraphAddKernelNode(&adding, outer, nullptr, 0, &kernel);
  cudaGraphAddChildGraphNode(&tripling, outer, &adding, 1, inner);
  cudaGraphInstantiate(&executable, outer);
  cudaGraphLaunch(executable, nullptr);
  amount = 2;
  cudaGraphExecKernelNodeSetParams(executable, adding, &kernel);
  cudaGraphLaunch(executable, nullptr);
  return ends_with(values, 15);
}

CASE(captured_graph_with_memory) {
  int* values = device_zeros();
  int* scratch = nullptr;
  const cudaStream_t stream = new_stream(), side = new_stream();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&scratch, kCount * 4, stream);
  cudaMemcpyAsync(scratch, values, kCount * 4, cudaMemcpyDefault, stream);
  cudaStreamWaitEvent(side, recorded_on(stream));
  add<<<1, kCount / 2, 0, side>>>(scratch, 2);
  add<<<1, kCount / 2, 0, stream>>>(scratch + kCount / 2, 2);
  cudaStreamWaitEvent(stream, recorded_on(side));
  cudaMemcpyAsync(values, scratch, kCount * 4, cudaMemcpyDefault, stream);
  cudaFreeAsync(scratch, stream);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int launch = 0; launch < 3; ++launch) cudaGraphLaunch(executable, stream);
  return ends_with(values, 6);
}

__global__ void repeat_below(cudaGraphConditionalHandle condition, const int* value, int limit) {
  cudaGraphSetConditional(condition, *value < limit);
}

CASE(graph_with_a_loop) {
  int* values = device_zeros();
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
  cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                cudaStreamCaptureModeGlobal);
  add<<<1, kCount, 0, stream>>>(values, 2);
  repeat_below<<<1, 1, 0, stream>>>(loop.conditional.handle, values, 7);
  cudaStreamEndCapture(stream, nullptr);
  cudaGraphInstantiate(&executable, graph);
  for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(executable, stream);
  return ends_with(values, 10);
}

__global__ void decide(cudaGraphConditionalHandle condition) { cudaGraphSetConditional(condition, 0); }

CASE(conditional_node_without_its_edge) {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t deciding = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 0, cudaGraphCondAssignDefault);
  branch.conditional.size = 1;
  void* argument = &branch.conditional.handle;
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(decide), {1}, {1}, 0, &argument, nullptr};
  cudaGraphAddKernelNode(&deciding, graph, nullptr, 0, &kernel);
  // expect: stream-race "a conditional node"
  cudaGraphAddNode(&node, graph, &deciding, nullptr, fixed ? 1 : 0, &branch);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void copy_from_pool(int* to, const int* from) {
  // expect: use-after-free
  to[threadIdx.x] = from[threadIdx.x];
}

CASE(pool_memory_after_its_free) {
  int* values = allocate<int>(kCount);
  int* scratch = nullptr;
  const cudaStream_t stream = new_stream();
  cudaMallocAsync(&scratch, kCount * 4, stream);
  cudaMemsetAsync(scratch, 0, kCount * 4, stream);
  // related: freed
  if (!fixed) cudaFreeAsync(scratch, stream);
  copy_from_pool<<<1, kCount, 0, stream>>>(values, scratch);
  if (fixed) cudaFreeAsync(scratch, stream);
  return ends_with(values, 0);
}

__managed__ int managed_values[kCount];

CASE(host_visible_memory) {
  std::vector<int> registered(kCount, 1);
  int* managed = nullptr;
  cudaHostRegister(registered.data(), kCount * 4, cudaHostRegisterMapped);
  cudaMallocManaged(&managed, kCount * 4);
  std::fill_n(managed, kCount, 1);
  std::fill_n(managed_values, kCount, 1);
  for (int* values : {registered.data(), managed, &managed_values[0]}) add<<<1, kCount>>>(values, 2);
  cudaDeviceSynchronize();
  return cudaHostUnregister(registered.data()) == cudaSuccess &&
         registered[5] + managed[5] + managed_values[5] == 9;
}

CASE(pitched_volume) {
  cudaPitchedPtr volume{};
  const cudaExtent extent{16, 4, 4};
  cudaMalloc3D(&volume, extent);
  cudaMemset3D(volume, 0, extent);
  add<<<1, 4>>>(static_cast<int*>(volume.ptr) + (2 * 4 + 1) * volume.pitch / 4, 5);
  std::vector<int> corner(8, -1);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = volume, copy.srcPos = {4, 1, 1}, copy.dstPtr = {corner.data(), 8, 2, 2};
  copy.extent = {8, 2, 2}, copy.kind = cudaMemcpyDeviceToHost;
  return cudaMemcpy3D(&copy) == cudaSuccess && corner == std::vector{0, 0, 0, 0, 5, 5, 0, 0};
}

CASE(host_threads) {
  std::atomic<int> passes = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      int* values = filled(kCount, 0);
      for (int round = 0; round < 50; ++round) add<<<1, kCount, 0, cudaStreamPerThread>>>(values, 1);
      passes += all_equal(values, kCount, 50) && cudaFree(values) == cudaSuccess;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return passes == 4;
}

__global__ void read_peer(int* to, const int* from) {
  // expect: invalid-address "on device 0"
  to[threadIdx.x] += from[threadIdx.x];
}

// options: --devices 2
// advice: "call cudaDeviceEnablePeerAccess, or launch on the device"
CASE(peers) {
  int* first = filled(kCount, 2);
  cudaSetDevice(1);
  int* second = allocate<int>(kCount);
  cudaMemcpyPeer(second, 1, first, 0, kCount * 4);
  if (fixed) cudaDeviceEnablePeerAccess(0, 0);
  read_peer<<<1, kCount>>>(second, first);
  return ends_with(second, 4);
}

extern __constant__ int factor;
extern __device__ int (*chosen)(int);
__device__ int scaled(int value);

__global__ void call_across(int* values) { values[threadIdx.x] = chosen(scaled(factor)); }

CASE(calls_and_variables_across_files) {
  const int three = 3;
  int* values = allocate<int>(kCount);
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  call_across<<<1, kCount>>>(values);
  return ends_with(values, -9);
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__global__ void make_shapes(Shape** shapes) {
  shapes[threadIdx.x] = threadIdx.x % 2 != 0 ? new Square : new Shape;
}
__global__ void use_shapes(Shape** shapes, int* values) {
  values[threadIdx.x] = shapes[threadIdx.x]->corners() + shapes[threadIdx.x ^ 1]->corners();
  __syncthreads();
  delete shapes[threadIdx.x];
}

CASE(virtual_calls_on_the_heap) {
  Shape** shapes = allocate<Shape*>(kCount);
  int* values = allocate<int>(kCount);
  make_shapes<<<1, kCount>>>(shapes);
  use_shapes<<<1, kCount>>>(shapes, values);
  return ends_with(values, 4);
}

__global__ void rotate(int* values) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int round = 0; round < 3; ++round) {
    const int next = values[(grid.thread_rank() + 17) % kCount];
    grid.sync();
    values[grid.thread_rank()] = next + 1;
    grid.sync();
  }
}

CASE(grid_barriers) {
  int* values = device_zeros();
  void* arguments[] = {&values};
  cudaLaunchCooperativeKernel(rotate, 8, kCount / 8, arguments);
  return ends_with(values, 3);
}

// options: --arch sm_86
CASE(imitated_card) {
  cudaDeviceProp card{};
  int blocks = 0;
  cudaGetDeviceProperties(&card, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0);
  const auto allows = [](int size) {
    // twin warning: api-error "cudaFuncSetAttribute failed"
    return cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, size) == cudaSuccess;
  };
  return card.minor == 6 && blocks == 6 && allows(99 << 10) && !allows(100 << 10);
}

#if CUDART_VERSION >= 13000
__global__ void put_in_pool(int* out, int index) {
  // expect: out-of-bounds "managed allocation"
  out[index] = 7;
}
CASE(pool_of_managed_memory) {
  cudaMemLocation location{cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool = nullptr;
  int* data = nullptr;
  cudaMemGetDefaultMemPool(&pool, &location, cudaMemAllocationTypeManaged);
  cudaMallocFromPoolAsync(&data, 4 * sizeof(int), pool, nullptr);
  put_in_pool<<<1, 1>>>(data, fixed ? 3 : 4);
  return cudaDeviceSynchronize() == cudaSuccess && data[3] == 7 &&
         cudaFreeAsync(data, nullptr) == cudaSuccess;
}
#endif
