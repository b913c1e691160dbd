// For compute_90, the library makes one bulk copy of an aligned memcpy_async.
// nvcc: -arch=compute_90
// builds: optimised
#include <cuda/barrier>
#include <cuda/ptx>

#include "case.cuh"

constexpr int kThreads = 64;

__global__ void round_trip(const int* in, int* out, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  auto& barrier = shared_object<cuda::barrier<cuda::thread_scope_block>>();
  if (threadIdx.x == 0) {
    init(&barrier, kThreads);
    cuda::memcpy_async(tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  }
  __syncthreads();
  if (fixed) barrier.arrive_and_wait();
  // expect: data-race "before the asynchronous copy"
  tile[threadIdx.x] = 7;
  barrier.arrive_and_wait();
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
  __syncthreads();
  if (threadIdx.x != 0) return;
  cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared, out, tile, sizeof tile);
  cuda::ptx::cp_async_bulk_commit_group();
  cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<0>());
}
// advice: "wait for the barrier that the copy signals first"
CASE(tile_written_before_its_copy_ends) {
  int* out = allocate<int>(kThreads);
  round_trip<<<1, kThreads>>>(filled(kThreads, 1), out, fixed);
  return all_equal(out, kThreads, 7);
}

__global__ void fetch(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
  auto& barrier = shared_object<cuda::barrier<cuda::thread_scope_block>>();
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  // expect: out-of-bounds "past the end of argument 1"
  if (threadIdx.x == 0) cuda::memcpy_async(tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(short_source) {
  int* out = allocate<int>(kThreads);
  fetch<<<1, kThreads>>>(filled(fixed ? kThreads : kThreads - 4, 7), out);
  return all_equal(out, kThreads, 7);
}

namespace ptx = cuda::ptx;

__device__ void store_in_bulk(int* out, const int* tile, uint32_t size = kThreads * sizeof(int)) {
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, size);
  ptx::cp_async_bulk_commit_group();
}

__device__ void fill_for_bulk_store(int* tile, int value) {
  tile[threadIdx.x] = value;
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
}

// Two tiles take turns, so one store may stay in flight.
__global__ void store_tiles(int* out, bool fixed) {
  __shared__ alignas(16) int tiles[2][kThreads];
  for (int turn = 0; turn < 5; ++turn) {
    // expect: data-race "before the bulk store from it was awaited"
    fill_for_bulk_store(tiles[turn % 2], turn);
    if (threadIdx.x == 0) store_in_bulk(out + turn * kThreads, tiles[turn % 2]);
    if (threadIdx.x == 0 && fixed) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<1>());
    if (threadIdx.x == 0 && !fixed) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<2>());
    __syncthreads();
  }
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}
// advice: "have the thread that started it commit it and run"
CASE(source_refilled_too_soon) {
  int* out = allocate<int>(5 * kThreads);
  store_tiles<<<1, kThreads>>>(out, fixed);
  return all_equal(out + 2 * kThreads, kThreads, 2);
}

__global__ void refill_after_wait(int* out, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  fill_for_bulk_store(tile, 1);
  if (threadIdx.x == 0) store_in_bulk(out, tile);
  __syncthreads();
  if (threadIdx.x == 0) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  if (fixed) __syncthreads();
  // expect: data-race "no barrier between them"
  if (threadIdx.x >= 32) static_cast<volatile int*>(tile)[threadIdx.x] = 2;
}
CASE(wait_that_other_threads_do_not_see) {
  int* out = allocate<int>(kThreads);
  refill_after_wait<<<1, kThreads>>>(out, fixed);
  return all_equal(out, kThreads, 1);
}

__global__ void read_back(int* out, int* echo, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  fill_for_bulk_store(tile, 3);
  if (threadIdx.x == 0) store_in_bulk(out, tile);
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  if (fixed) ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  __syncthreads();
  // expect: data-race "before the bulk store to it was awaited" "says nothing of the target"
  echo[threadIdx.x] = out[threadIdx.x];
}
CASE(target_read_after_a_wait_for_the_source) {
  int* echo = allocate<int>(kThreads);
  read_back<<<1, kThreads>>>(allocate<int>(kThreads), echo, fixed);
  return all_equal(echo, kThreads, 3);
}

// One thread's fence covers the others' stores only if it comes after the barrier.
__global__ void fence_in_one_thread(int* out, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  // related: conflicting access
  tile[threadIdx.x] = 4;
  if (threadIdx.x == 0 && !fixed) ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (fixed) ptx::fence_proxy_async();
  // expect: data-race "no proxy fence"
  store_in_bulk(out, tile);
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}
CASE(proxy_fence_before_the_barrier) {
  int* out = allocate<int>(kThreads);
  fence_in_one_thread<<<1, kThreads>>>(out, fixed);
  return all_equal(out, kThreads, 4);
}

__global__ void store_part(int* out, uint32_t size) {
  __shared__ alignas(16) int tile[kThreads];
  fill_for_bulk_store(tile, 5);
  // expect: misaligned "20 bytes, which is no multiple of 16"
  if (threadIdx.x == 0) store_in_bulk(out, tile, size);
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}
// advice: "round the size to a multiple of 16, and move the rest with"
CASE(ragged_size) {
  int* out = allocate<int>(kThreads);
  store_part<<<1, kThreads>>>(out, fixed ? 32 : 20);
  return all_equal(out, 8, 5);
}

__global__ void misuse_barriers(bool fixed) {
  __shared__ uint64_t barriers[4];
  // expect: barrier-divergence "expect 1,048,576 arrivals"
  ptx::mbarrier_init(barriers, fixed ? (1 << 20) - 1 : 1 << 20);
  for (int index = 1; index < 4; ++index) ptx::mbarrier_init(barriers + index, fixed ? 2 : 1);
  // expect: barrier-divergence "more arrivals"
  ptx::mbarrier_arrive(barriers + 1, 2);
  // expect: barrier-divergence "completes the mbarrier's phase"
  ptx::mbarrier_arrive_no_complete(barriers + 2, 1);
  // expect: barrier-divergence "transaction of 1,048,576 bytes"
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barriers + 3,
                                 fixed ? 16 : 1 << 20);
  asm volatile("mbarrier.inval.b64 [%0];" ::"l"(barriers) : "memory");
  if (fixed) ptx::mbarrier_init(barriers, 1);
  // expect: barrier-divergence "after mbarrier.inval"
  ptx::mbarrier_arrive(barriers);
}
// advice: "initialise it with the number of arrivals in each phase,"
// advice: "invalidate it only when every thread has finished with it,"
// advice: "make the last arrival of a phase without .noComplete"
// advice: "the count must be from 1 to 1,048,575"
// advice: "the most is 1,048,575"
CASE(mbarrier_counts_and_lifetime) {
  misuse_barriers<<<1, 1>>>(fixed);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__device__ void fence_one_way(bool releases) {
  if (releases) asm volatile("fence.release.gpu;" ::: "memory");
  if (!releases) asm volatile("fence.acquire.gpu;" ::: "memory");
}

// The first word's writer, and the second word's reader, may fence the wrong way.
__global__ void pass_with_one_way_fences(int* first, int* second, int* words, bool fixed) {
  if (blockIdx.x == 0) {
    *second = 3;
    fence_one_way(true);
    *first = 3;
    fence_one_way(fixed);
    atomicExch(words, 1);
    return;
  }
  while (atomicAdd(words, 0) == 0) {
  }
  fence_one_way(!fixed);
  // expect: data-race "argument 2"
  words[1] = *second;
  fence_one_way(false);
  // expect: data-race "argument 1"
  words[2] = words[1] + *first;
}
CASE(one_way_fences) {
  int* words = filled(3, 0);
  int* first = filled(1, 0);
  int* second = filled(1, 0);
  pass_with_one_way_fences<<<2, 1>>>(first, second, words, fixed);
  return all_equal(words + 2, 1, 6);
}

__global__ void store_and_exit(int* out, bool fixed) {
  __shared__ alignas(16) int tile[kThreads];
  fill_for_bulk_store(tile, 7);
  if (threadIdx.x != 0) return;
  // warning: data-race "a block exits while its bulk store" "wait_group.read before it exits"
  store_in_bulk(out, tile);
  if (fixed) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}
// advice: "have the thread that started it run"
CASE(exit_before_the_store_has_read) {
  int* out = allocate<int>(kThreads);
  store_and_exit<<<1, kThreads>>>(out, fixed);
  return all_equal(out, kThreads, 7);
}
