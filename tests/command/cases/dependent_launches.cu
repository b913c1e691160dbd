// Kernels that may start before the kernel ahead of them has ended.
// builds: optimised
// nvcc: -arch=compute_90
#include "case.cuh"

constexpr int kCount = 64;

__device__ void wait_for_predecessor() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
__device__ void allow_successor() { asm volatile("griddepcontrol.launch_dependents;" ::: "memory"); }

template <class... Arguments>
void launch_early(cudaStream_t stream, void (*kernel)(Arguments...), Arguments... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, kCount, 0, stream, &early, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

__global__ void produce(int* data) {
  allow_successor();
  data[threadIdx.x] = 4;
}

// Its weights were written before the producer began, so it may load those at any time.
__global__ void consume(int* weights, int* data, int* out, bool waits) {
  const int weight = weights[threadIdx.x];
  if (waits) wait_for_predecessor();
  // expect: stream-race "has not yet waited" "cudaGridDependencySynchronize"
  out[threadIdx.x] = weight * data[threadIdx.x];
}
// advice: "call cudaGridDependencySynchronize() before this access"
CASE(load_before_the_wait) {
  int* weights = allocate<int>(kCount);
  int* data = filled(kCount, 0);
  int* out = filled(kCount, 0);
  produce<<<1, kCount>>>(weights);
  produce<<<1, kCount>>>(data);
  launch_early(nullptr, consume, weights, data, out, fixed);
  return all_equal(out, kCount, 16);
}

__global__ void consume_after_one_wait(int* data, int* out, bool has_barrier) {
  if (threadIdx.x == 0) wait_for_predecessor();
  if (has_barrier) __syncthreads();
  // expect: stream-race
  out[threadIdx.x] = data[threadIdx.x];
}
CASE(one_thread_waits_in_a_graph) {
  int* data = filled(kCount, 0);
  int* out = filled(kCount, 0);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  produce<<<1, kCount, 0, stream>>>(data);
  launch_early(stream, consume_after_one_wait, data, out, fixed);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);
  return all_equal(out, kCount, 4);
}

__global__ void pass_on(bool waits_first) {
  if (waits_first) wait_for_predecessor();
  allow_successor();
  wait_for_predecessor();
}
// expect: stream-race "kernel produce"
__global__ void consume_at_once(int* data, int* out) { out[threadIdx.x] = data[threadIdx.x]; }
CASE(successor_allowed_before_the_wait) {
  int* data = filled(kCount, 0);
  int* out = filled(kCount, 0);
  produce<<<1, kCount>>>(data);
  launch_early(nullptr, pass_on, fixed);
  launch_early(nullptr, consume_at_once, data, out);
  return all_equal(out, kCount, 4);
}
