// When streams, pool memory, graph memory and heap blocks begin and end, and who may use them meanwhile.
// builds: optimised
#include <pthread.h>

#include "case.cuh"

constexpr int kCount = 32;
constexpr size_t kBytes = kCount * sizeof(int);

__global__ void store(int* data, int value) { data[threadIdx.x] = value; }

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

// advice: "create the stream before this call, and destroy it or reset"
CASE(launch_on_a_destroyed_stream) {
  int* data = filled(kCount, 0);
  const cudaStream_t stream = new_stream();
  // related: destroyed
  if (!fixed) cudaStreamDestroy(stream);
  // expect: invalid-launch "its stream has been destroyed"
  store<<<1, kCount, 0, stream>>>(data, 1);
  return all_equal(data, kCount, 1);
}

CASE(reset_destroys_streams) {
  const cudaStream_t before = new_stream();
  cudaDeviceReset();
  int* data = filled(kCount, 1);
  // expect: use-after-free "cudaMemsetAsync does not run: its stream has been destroyed"
  cudaMemsetAsync(data, 0, kBytes, fixed ? new_stream() : before);
  return all_equal(data, kCount, 0);
}

CASE(reset_keeps_pool_memory) {
  int* data = nullptr;
  fixed ? cudaMallocAsync(&data, kBytes, nullptr) : cudaMalloc(&data, kBytes);
  cudaDeviceReset();
  // expect: use-after-free
  cudaMemset(data, 0, kBytes);
  return fixed && all_equal(data, kCount, 0) && cudaFree(data) == cudaSuccess;
}

CASE(free_of_pool_memory_does_not_wait) {
  int* data = nullptr;
  const cudaStream_t stream = new_stream();
  cudaMallocAsync(&data, kBytes, stream);
  store<<<1, kCount, 0, stream>>>(data, 1);
  if (fixed) cudaStreamSynchronize(stream);
  // expect: stream-race "cudaFree writes memory that kernel store writes"
  return cudaFree(data) == cudaSuccess;
}

// expect: invalid-address "cudaMemPoolSetAccess"
__global__ void store_on_peer(int* data) { data[threadIdx.x] = 1; }
// options: --devices 2
// advice: "peer access does not cover pools and graphs; call"
CASE(peer_access_does_not_cover_pools) {
  int* data = nullptr;
  cudaMemPool_t pool = nullptr;
  cudaMallocAsync(&data, kBytes, nullptr);
  cudaDeviceSynchronize();
  cudaDeviceGetDefaultMemPool(&pool, 0);
  const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  cudaSetDevice(1);
  fixed ? cudaMemPoolSetAccess(pool, &access, 1) : cudaDeviceEnablePeerAccess(0, 0);
  store_on_peer<<<1, kCount>>>(data);
  return fixed && all_equal(data, kCount, 1);
}

// expect: invalid-address "which a kernel can only read"
__global__ void store_in_node_memory(int* data) { data[threadIdx.x] = 1; }
// options: --devices 2
CASE(allocation_node_grants_access) {
  const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 1},
                                 fixed ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtRead};
  cudaMemAllocNodeParams parameters{{}, &access, 1, kBytes};
  parameters.poolProps.allocType = cudaMemAllocationTypePinned;
  parameters.poolProps.location = {cudaMemLocationTypeDevice, 0};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &parameters);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  cudaDeviceSynchronize();
  cudaSetDevice(1);
  store_in_node_memory<<<1, kCount>>>(static_cast<int*>(parameters.dptr));
  return fixed && all_equal(static_cast<int*>(parameters.dptr), kCount, 1);
}

template <class Issue>
cudaGraphExec_t captured(cudaStream_t stream, Issue issue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  issue();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  return executable;
}

// expect: use-after-free
__global__ void read_scratch(const int* scratch, int* out) { out[threadIdx.x] = scratch[threadIdx.x]; }
CASE(graph_frees_its_memory) {
  int* scratch = nullptr;
  int* out = filled(kCount, 0);
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t executable = captured(stream, [&] {
    cudaMallocAsync(&scratch, kBytes, stream);
    store<<<1, kCount, 0, stream>>>(scratch, 4);
    if (!fixed) cudaFreeAsync(scratch, stream);
  });
  for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(executable, stream);
  read_scratch<<<1, kCount, 0, stream>>>(scratch, out);
  return all_equal(out, kCount, 4);
}

__global__ void branch_on_scratch(const int* scratch, int* out) {
  // expect: uninitialized
  if (scratch[threadIdx.x] == 4) atomicAdd(out, 1);
}
CASE(each_launch_of_a_graph_gets_fresh_memory) {
  int* scratch = nullptr;
  int* out = filled(1, 0);
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t executable = captured(stream, [&] { cudaMallocAsync(&scratch, kBytes, stream); });
  cudaGraphLaunch(executable, stream);
  store<<<1, kCount, 0, stream>>>(scratch, 4);
  if (!fixed) cudaGraphLaunch(executable, stream);
  branch_on_scratch<<<1, kCount, 0, stream>>>(scratch, out);
  return all_equal(out, 1, kCount);
}

// Enough blocks are freed for their storage to be used again, by other threads and with other sizes.
__global__ void churn(int turns, int unwritten_turn, int* sum) {
  for (int turn = 0; turn < turns; ++turn) {
    auto* block = static_cast<volatile int*>(malloc(36 + turn % 7 * 4));
    if (turn != unwritten_turn) block[8] = 1;
    // expect: uninitialized
    if (block[8] == 1) atomicAdd(sum, 1);
    free(const_cast<int*>(block));
  }
}
CASE(freed_heap_blocks_are_used_again) {
  constexpr int kTurns = 300;
  int* sum = filled(1, 0);
  churn<<<4, 64>>>(kTurns, fixed ? -1 : kTurns - 1, sum);
  return all_equal(sum, 1, 4 * 64 * kTurns);
}

__global__ void grab(int** out) {
  *out = static_cast<int*>(malloc(sizeof(int)));
  **out = 7;
}
// advice: "have a kernel copy the data to or from memory that the host"
CASE(copy_from_the_heap) {
  int** slot = allocate<int*>(1);
  grab<<<1, 1>>>(slot);
  const int* source = fixed ? filled(1, 7) : download(slot, 1)[0];
  int value = 0;
  // expect: invalid-address "cannot reach memory that a kernel allocated"
  cudaMemcpy(&value, source, sizeof value, cudaMemcpyDeviceToHost);
  return value == 7;
}

// expect: invalid-address "an earlier allocation of 2,097,152 bytes failed"
__global__ void store_in_result(int* data) { data[threadIdx.x] = 1; }
// options: --device-memory 1
// advice: "test the allocation's result"
CASE(null_pointer_from_a_failed_allocation) {
  int* data = nullptr;
  // related: allocation failed
  // warning: api-error "cudaErrorMemoryAllocation"
  cudaMalloc(&data, fixed ? kBytes : 2 << 20);
  store_in_result<<<1, kCount>>>(data);
  return fixed && all_equal(data, kCount, 1);
}

// expect: out-of-bounds
__global__ void store_far(int* data, size_t index) { data[index] = 1; }
CASE(huge_allocation_that_is_hardly_touched) {
  constexpr size_t kElements = size_t{10} << 30;
  int* data = allocate<int>(kElements);
  store_far<<<1, 1>>>(data, fixed ? kElements - 1 : kElements);
  return fixed && all_equal(data + kElements - 1, 1, 1);
}

// expect: out-of-bounds
__global__ void store_in_managed(int* data, int index) { data[index] = 1; }
CASE(more_managed_allocations_than_mappings) {
  int* last = nullptr;
  for (int count = 0; count < 34'000; ++count) cudaMallocManaged(&last, sizeof(int));
  store_in_managed<<<1, 1>>>(last, fixed ? 0 : 1);
  return cudaDeviceSynchronize() == cudaSuccess && *last == 1;
}

// expect: out-of-bounds
__global__ void store_from_thread(int* data) { data[kCount - 1] = 1; }
CASE(host_thread_with_a_small_stack) {
  const auto launch = [](void* data) -> void* {
    // related: launched
    store_from_thread<<<1, 1>>>(static_cast<int*>(data));
    return cudaDeviceSynchronize() == cudaSuccess ? data : nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread = 0;
  void* result = nullptr;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_create(&thread, &attributes, launch, allocate<int>(fixed ? kCount : kCount - 1));
  return pthread_join(thread, &result) == 0 && result != nullptr;
}
