// Cases whose reports on a GPU are not the CPU device's: sampled blocks, and what only the host can see.
#include "../command/cases/case.cuh"

// The data decides whether the barrier is passed, so the sample must read the GPU's real memory.
__global__ void mirror(const int* is_careful, int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = static_cast<int>(threadIdx.x);
  if (is_careful[blockIdx.x] != 0) __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] += tile[63 - threadIdx.x] > -1 ? 1 : 0;
}
__global__ void choose(int* is_careful, int careless) {
  is_careful[blockIdx.x] = blockIdx.x != careless ? 1 : 0;
}

CASE(race_in_the_last_block) {
  int* is_careful = filled(500, 0);
  int* out = filled(500 * 64, 0);
  choose<<<500, 1>>>(is_careful, fixed ? -1 : 499);
  mirror<<<500, 64>>>(is_careful, out);
  return all_equal(out, 500 * 64, 1);
}

__global__ void sum_of_tile(int* out, int written) {
  __shared__ int tile[32];
  if (threadIdx.x < written) tile[threadIdx.x] = 1;
  __syncthreads();
  if (tile[31 - threadIdx.x] == 1) atomicAdd(out, 1);
}

CASE(unwritten_shared_memory) {
  int* out = filled(1, 0);
  sum_of_tile<<<100, 32>>>(out, fixed ? 32 : 30);
  return all_equal(out, 1, 3200);
}

__global__ void two_barriers(int* out, int split) {
  if (threadIdx.x < split) {
    __syncthreads();
    out[threadIdx.x] = 1;
  } else {
    out[threadIdx.x] = 2;
    __syncthreads();
  }
}

CASE(barrier_in_a_branch) {
  int* out = filled(64, 0);
  two_barriers<<<1, 64>>>(out, fixed ? 64 : 32);
  return all_equal(out, 64, 1);
}

__global__ void chain(volatile int* flags) {
  while (blockIdx.x != 0 && flags[blockIdx.x - 1] == 0) {
  }
  flags[blockIdx.x] = 1;
}

CASE(blocks_that_wait_for_each_other) {
  int* flags = filled(100, 0);
  chain<<<100, 1>>>(flags);
  return all_equal(flags, 100, 1);
}

__global__ void increment(int* values) { ++values[threadIdx.x]; }

CASE(graph_with_freed_memory) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  int* values = filled(32, 0);
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  increment<<<1, 32, 0, stream>>>(values);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  if (!fixed) cudaFree(values);
  cudaGraphLaunch(runnable, stream);
  return cudaStreamSynchronize(stream) == cudaSuccess;
}

CASE(double_free) {
  int* values = filled(32, 0);
  increment<<<1, 32>>>(values);
  cudaFree(values);
  return fixed || cudaFree(values) == cudaErrorInvalidValue;
}

CASE(copy_past_the_end) {
  int* values = filled(32, 0);
  increment<<<1, 32>>>(values);
  return download(values, fixed ? 32 : 33)[0] == 1;
}

CASE(block_that_is_too_large) {
  int* values = filled(2048, 0);
  increment<<<1, 32>>>(values);
  increment<<<1, fixed ? 1024 : 2048>>>(values);
  return cudaGetLastError() == cudaSuccess;
}

// Nothing waits for the kernel, or looks at its result.
CASE(no_wait_before_the_end) {
  increment<<<1, 32>>>(filled(fixed ? 32 : 31, 0));
  return true;
}

__device__ int doubled(int value) { return 2 * value; }
__device__ int halved(int value) { return value / 2; }
__global__ void apply(int* values, int which) {
  int (*volatile functions[2])(int) = {doubled, halved};
  values[threadIdx.x] = functions[which](values[threadIdx.x]);
}

CASE(function_pointers) {
  int* values = filled(32, 2);
  if (fixed) increment<<<1, 32>>>(values);
  for (int turn = 0; turn < 3; ++turn) apply<<<1, 32>>>(values, 0);
  return all_equal(values, 32, fixed ? 24 : 16);
}

__global__ void make_rows(int** rows) { rows[threadIdx.x] = new int[1000]; }
__global__ void fill_rows(int* const* rows, int* out) {
  for (int i = 0; i < 1000; ++i) rows[threadIdx.x][i] = i;
  out[threadIdx.x] = rows[threadIdx.x][999];
}

CASE(rows_in_the_heap) {
  int** rows = allocate<int*>(256);
  int* out = filled(fixed ? 256 : 255, 0);
  make_rows<<<1, 256>>>(rows);
  fill_rows<<<1, 256>>>(rows, out);
  return all_equal(out, 255, 999);
}
