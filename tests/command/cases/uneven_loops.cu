// Loops with barriers, which some threads leave before others.
#include "case.cuh"

__global__ void add_chunks(const int* in, int n, int* out, bool fixed) {
  __shared__ int parts[64];
  for (int i = threadIdx.x; (fixed ? i - threadIdx.x : i) < n; i += 64) {
    parts[threadIdx.x] = i < n ? in[i] : 0;
    // warning: barrier-divergence "on different turns" "an earlier turn" "thread (36,0,0) leaves early"
    __syncthreads();
    for (int part = 0; threadIdx.x == 0 && part < 64; ++part) *out += parts[part];
    __syncthreads();
  }
}
// advice: "give every thread of the block the same number of turns,"
CASE(slots_of_threads_that_left_are_read_again) {
  int* out = filled(1, 0);
  add_chunks<<<1, 64>>>(filled(100, 1), 100, out, fixed);
  return all_equal(out, 1, 100);
}

__device__ __noinline__ void pass_barrier() { __syncthreads(); }
__global__ void count_turns(int* out, int n) {
  __shared__ int turns;
  if (threadIdx.x == 0) turns = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 64) {
    atomicAdd(&turns, 1);
    // warning: barrier-divergence "go on to touch shared memory"
    pass_barrier();
  }
  out[threadIdx.x] = atomicAdd(&turns, 0);
}
CASE(total_read_before_the_last_turn) {
  int* out = allocate<int>(64);
  count_turns<<<1, 64>>>(out, fixed ? 128 : 96);
  return all_equal(out, 64, 128);
}

__global__ void sweep_rows(volatile int* out, int rows, int n) {
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += 64) {
      out[threadIdx.x] = row;
      // warning: barrier-divergence "come back to the barrier"
      __syncthreads();
    }
  }
}
CASE(one_barrier_met_for_different_rows) {
  int* out = allocate<int>(64);
  sweep_rows<<<1, 64>>>(out, 2, fixed ? 128 : 100);
  return all_equal(out, 64, 1);
}

__global__ void halve_and_return(int* out) {
  __shared__ int sums[64];
  sums[threadIdx.x] = 1;
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x >= step) return;
    sums[threadIdx.x] += sums[threadIdx.x + step];
  }
  *out = sums[0];
}
CASE(threads_return_as_a_reduction_narrows) {
  int* out = allocate<int>(1);
  halve_and_return<<<1, 64>>>(out);
  return all_equal(out, 1, 64);
}

__global__ void add_left_neighbour(const int* in, int n, int* out) {
  __shared__ int tile[64];
  for (int i = threadIdx.x; i < n; i += 64) {
    tile[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = tile[threadIdx.x] + tile[max(threadIdx.x, 1U) - 1];
    __syncthreads();
  }
}
CASE(those_that_stay_need_nothing_from_those_that_left) {
  int* out = allocate<int>(100);
  add_left_neighbour<<<1, 64>>>(filled(100, 1), 100, out);
  return all_equal(out, 100, 2);
}

__global__ void substitute_forward(int* out) {
  __shared__ int solved[16];
  for (unsigned row = 0;; ++row) {
    int sum = 1;
    for (unsigned earlier = 0; earlier < row; ++earlier) sum += solved[earlier];
    if (threadIdx.x == row) out[row] = solved[row] = sum;
    __syncthreads();
    if (threadIdx.x == row) return;
  }
}
CASE(each_thread_leaves_its_answer_behind) {
  int* out = allocate<int>(16);
  substitute_forward<<<1, 16>>>(out);
  return download(out, 16)[15] == 1 << 15;
}
