// Dynamic parallelism.
// nvcc: -rdc=true -arch=sm_80
#include "case.cuh"

// clang, which lints the cases, does not have the device runtime.
#ifndef __clang__

constexpr int kThreads = 64;

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }

template <class Kernel>
bool gives(int expected, Kernel kernel, bool fixed) {
  int* data = filled(kThreads, 1);
  kernel<<<1, kThreads>>>(data, fixed);
  return all_equal(data, kThreads, expected);
}

__global__ void launch_early(int* data, bool fixed) {
  // expect: stream-race "its ancestor, kernel launch_early, writes" "put a barrier"
  data[threadIdx.x] = 2;
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) add<<<1, kThreads>>>(data, 3);
}
// advice: "put a barrier between the parent's accesses and the launch,"
CASE(child_launched_before_a_barrier) { return gives(5, launch_early, fixed); }

__global__ void pass_on(int* data) { add<<<1, kThreads>>>(data, 3); }
__global__ void read_back(int* data, bool fixed) {
  if (threadIdx.x == 0) pass_on<<<1, 1, 0, fixed ? cudaStreamTailLaunch : nullptr>>>(data);
  __syncthreads();
  // expect: stream-race "its ancestor, kernel read_back" "cudaStreamTailLaunch"
  data[threadIdx.x] *= 2;
}
CASE(parent_overlaps_its_grandchild) { return gives(5, read_back, fixed); }

__global__ void scale(int* data, int factor) {
  // expect: stream-race "kernels launched both" "a stream that its parent made"
  data[threadIdx.x] *= factor;
}
__global__ void two_streams(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  pass_on<<<1, 1, 0, streams[0]>>>(data);
  cudaEventRecord(event, streams[0]);
  if (fixed) cudaStreamWaitEvent(streams[1], event, 0);
  scale<<<1, kThreads, 0, streams[1]>>>(data, 2);
  cudaEventDestroy(event);
  for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
}
CASE(siblings_on_two_streams) { return gives(8, two_streams, fixed); }

__global__ void negate(int* data) {
  // expect: stream-race "the fire-and-forget stream"
  data[threadIdx.x] = -data[threadIdx.x];
}
__global__ void finish(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  negate<<<1, kThreads, 0, fixed ? cudaStreamTailLaunch : cudaStreamFireAndForget>>>(data);
  add<<<1, kThreads, 0, cudaStreamFireAndForget>>>(data, 3);
}
CASE(tail_comes_after_the_other_children) { return gives(-4, finish, fixed); }

__global__ void set(int* data) {
  // expect: out-of-bounds "past the end of argument 1"
  data[threadIdx.x] = 7;
}
__global__ void launch_wide(int* data, bool fixed) {
  // related: launched
  if (threadIdx.x == 0) set<<<1, fixed ? kThreads : kThreads + 1>>>(data);
}
CASE(overrun_in_a_child) { return gives(7, launch_wide, fixed); }

__global__ void launch_empty(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  // expect: invalid-launch "a child kernel does not run"
  add<<<fixed ? 1 : 0, kThreads>>>(data, 3);
  if ((cudaGetLastError() == cudaSuccess) != fixed || cudaPeekAtLastError() != cudaSuccess) __trap();
}
CASE(child_with_an_empty_grid) { return gives(4, launch_empty, fixed); }

__global__ void ignore(int* /*data*/) {}
__global__ void lend_tile(int* data, bool fixed) {
  __shared__ int tile[kThreads];
  int* volatile pointer = fixed ? data : tile;
  // expect: invalid-address "argument 1 of a child kernel points to its parent's shared memory"
  if (threadIdx.x == 0) ignore<<<1, 1>>>(pointer);
}
// advice: "a child can reach only global and constant memory"
CASE(shared_memory_passed_to_a_child) { return gives(1, lend_tile, fixed); }

__global__ void release(int* scratch) { cudaFree(scratch); }
__global__ void through_scratch(int* data, bool fixed) {
  if (threadIdx.x != 0) return;
  int* scratch = nullptr;
  cudaMalloc(&scratch, kThreads * sizeof(int));
  cudaMemsetAsync(scratch, 0, kThreads * sizeof(int));
  add<<<1, kThreads>>>(scratch, 3);
  // expect: out-of-bounds "cudaMemcpyAsync in a kernel"
  cudaMemcpyAsync(data, scratch + (fixed ? 0 : 1), kThreads * sizeof(int), cudaMemcpyDeviceToDevice);
  release<<<1, 1>>>(scratch);
}
CASE(copies_and_memory_of_the_device_runtime) { return gives(3, through_scratch, fixed); }

// To the host, what a child touches is part of its parent's work.
__global__ void clear(int* data) {
  // expect: stream-race
  data[threadIdx.x] = 0;
}
CASE(host_stream_overlaps_a_child) {
  int* data = filled(kThreads, 1);
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  pass_on<<<1, 1, 0, streams[0]>>>(data);
  clear<<<1, kThreads, 0, streams[fixed ? 0 : 1]>>>(data);
  return all_equal(data, kThreads, 0);
}

#endif
