// Asynchronous copies and barriers in shared memory.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "case.cuh"

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int kThreads = 64;

template <class Kernel>
bool gives(int expected, Kernel kernel, bool fixed, int inputs = 4 * kThreads) {
  int* out = allocate<int>(kThreads);
  kernel<<<1, kThreads>>>(filled(inputs, 7), out, fixed);
  return all_equal(out, kThreads, expected);
}

__device__ void start(Barrier& barrier, int count) {
  if (threadIdx.x == 0) init(&barrier, count);
  __syncthreads();
}

__global__ void unawaited(const int* in, int* out, bool fixed) {
  __shared__ int tile[kThreads];
  // related: copy started
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __pipeline_commit();
  if (fixed) __pipeline_wait_prior(0);
  __syncthreads();
  // expect: data-race "read of shared array `tile` before the asynchronous copy to it was awaited"
  out[threadIdx.x] = tile[kThreads - 1 - threadIdx.x];
}
CASE(barrier_without_wait) { return gives(7, unawaited, fixed); }

__global__ void two_stages(const int* in, int* out, bool fixed) {
  __shared__ int stages[2][kThreads];
  for (auto& stage : stages) {
    __pipeline_memcpy_async(&stage[threadIdx.x], &in[threadIdx.x], sizeof(int));
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  // expect: data-race "before the asynchronous copy"
  out[threadIdx.x] = stages[fixed ? 0 : 1][threadIdx.x];
  __pipeline_wait_prior(0);
}
CASE(wrong_group) { return gives(7, two_stages, fixed); }

__global__ void uncommitted(const int* in, int* out, bool fixed) {
  __shared__ int tile[kThreads];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
  if (fixed) __pipeline_commit();
  __pipeline_wait_prior(0);
  // expect: data-race "before the asynchronous copy"
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(no_commit) { return gives(7, uncommitted, fixed); }

__global__ void late_wait(const int* in, int* out, bool fixed) {
  __shared__ int tile[kThreads];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  if (fixed) __syncwarp();
  // expect: data-race "races with another thread's write"
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}
CASE(wait_after_the_barrier) { return gives(7, late_wait, fixed); }

__global__ void refill(const int* in, int* out, bool fixed) {
  __shared__ int tile[kThreads];
  tile[threadIdx.x] = 1;
  __syncthreads();
  // expect: data-race "write of shared array `tile` races"
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
  if (fixed) __syncthreads();
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(int));
  __syncthreads();
  __pipeline_commit();
  __pipeline_wait_prior(0);
}
CASE(copy_over_a_tile_in_use) { return gives(1, refill, fixed); }

__global__ void ragged(const int* in, int* out, bool fixed) {
  __shared__ int2 tile[kThreads];
  const bool is_last = threadIdx.x == kThreads - 1;
  // expect: out-of-bounds "read of 8 bytes"
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[2 * threadIdx.x], 8, fixed && is_last ? 4 : 0);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[threadIdx.x] = tile[threadIdx.x].x + tile[threadIdx.x].y + (is_last ? 7 : 0);
}
CASE(zero_fill_at_the_end) { return gives(14, ragged, fixed, 2 * kThreads - 1); }

__global__ void doubled(const int* in, int* out) {
  __shared__ int tile[kThreads];
  cg::memcpy_async(cg::this_thread_block(), tile, in, cuda::aligned_size_t<16>(sizeof tile));
  cg::wait(cg::this_thread_block());
  // expect: uninitialized "argument 1"
  out[threadIdx.x] = 7 + tile[threadIdx.x];
}
CASE(copy_of_unset_memory) {
  int* out = allocate<int>(kThreads);
  doubled<<<1, kThreads>>>(fixed ? filled(kThreads, 7) : allocate<int>(kThreads), out);
  return all_equal(out, kThreads, 14);
}

__global__ void signalled(const int* in, int* out, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  auto& barrier = shared_object<Barrier>();
  start(barrier, kThreads);
  cuda::memcpy_async(cg::this_thread_block(), tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  fixed ? barrier.arrive_and_wait() : __syncthreads();
  // expect: data-race "before the asynchronous copy"
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(copy_signals_a_barrier) { return gives(7, signalled, fixed); }

// The warp that arrives last runs on into the next phase before the other wakes.
__global__ void phases(const int* in, int* out, bool fixed) {
  __shared__ int value;
  auto& barrier = shared_object<Barrier>();
  start(barrier, kThreads);
  barrier.arrive_and_wait();
  if (threadIdx.x == kThreads - 1) value = *in;
  if (fixed) barrier.arrive_and_wait();
  // expect: data-race "shared variable `value`"
  if (threadIdx.x < 32) out[threadIdx.x] = out[threadIdx.x + 32] = value;
  barrier.arrive_and_wait();
}
CASE(missing_phase) { return gives(7, phases, fixed); }

__global__ void stranded(const int* /*in*/, int* out, bool fixed) {
  __shared__ __mbarrier_t barrier;
  if (threadIdx.x == 0) __mbarrier_init(&barrier, fixed ? kThreads : kThreads + 1);
  __syncthreads();
  const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  // expect: deadlock
  while (!__mbarrier_test_wait(&barrier, token)) continue;
  out[threadIdx.x] = 7;
}
// advice: "check each mbarrier's count of arrivals, and that each"
CASE(too_few_arrivals) { return gives(7, stranded, fixed); }

// One warp fills the stages and the other empties them.
__global__ void specialised(const int* in, int* out, bool /*fixed*/) {
  __shared__ int stages[2][32];
  auto& state = shared_object<cuda::pipeline_shared_state<cuda::thread_scope_block, 2>>();
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, 32);
  const int lane = threadIdx.x % 32;
  int sum = 0;
  for (int step = 0; step < 8; ++step) {
    if (threadIdx.x < 32) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[step % 2][lane], &in[step * 32 + lane], sizeof(int), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += stages[step % 2][31 - lane];
      pipeline.consumer_release();
    }
  }
  if (threadIdx.x >= 32) out[lane] = out[lane + 32] = sum;
}
CASE(producers_and_consumers) { return gives(56, specialised, fixed); }

__global__ void double_buffered(const int* in, int* out, bool /*fixed*/) {
  __shared__ int stages[2][kThreads];
  auto pipeline = cuda::make_pipeline();
  int sum = 0;
  for (int step = 0, fetched = 0; step < 4; ++step) {
    for (; fetched < 4 && fetched < step + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[fetched % 2][threadIdx.x], &in[fetched * kThreads + threadIdx.x],
                         sizeof(int), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    __syncthreads();
    sum += stages[step % 2][kThreads - 1 - threadIdx.x];
    pipeline.consumer_release();
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
CASE(pipeline_of_each_thread) { return gives(28, double_buffered, fixed); }
