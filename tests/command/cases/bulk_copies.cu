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
