// One fault for each kind of advice. test_advice.py follows the advice at the place that is marked for it.
#include <cuda_pipeline.h>

#include <cuda/ptx>

#include "../cases/case.cuh"

namespace ptx = cuda::ptx;

__global__ void swap_with(int* out, unsigned distance) {
  __shared__ int slots[64];
  slots[threadIdx.x] = 1;
  // <lanes_of_a_warp>
  out[threadIdx.x] = slots[threadIdx.x ^ distance];
}
CASE(lanes_of_a_warp) {
  swap_with<<<1, 64>>>(allocate<int>(64), 1);
  return true;
}

__global__ void sum_tiles(int* out) {
  __shared__ int tile[64];
  int sum = 0;
  for (int turn = 0; turn < 3; ++turn) {
    tile[threadIdx.x] = turn;
    __syncthreads();
    for (unsigned index = 0; index < blockDim.x; ++index) sum += tile[index];
    // <warps_of_a_later_launch>
  }
  out[threadIdx.x] = sum;
}
CASE(warps_of_a_later_launch) {
  int* out = allocate<int>(64);
  for (const int threads : {32, 64}) sum_tiles<<<1, threads>>>(out);
  return all_equal(out, 64, 192);
}

__global__ void count_parities(int* counts) { counts[threadIdx.x % 2] += 1; }
CASE(one_expression) {
  int* counts = filled(2, 0);
  count_parities<<<1, 64>>>(counts);
  return all_equal(counts, 2, 32);
}

__global__ void shift(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x + 1]; }
CASE(overlapping_arguments) {
  int* values = filled(65, 3);
  shift<<<1, 64>>>(values, values);
  return all_equal(values, 65, 3);
}

__global__ void count_blocks(int* total) { *total += 1; }
CASE(blocks) {
  int* total = filled(1, 0);
  count_blocks<<<2, 64>>>(total);
  return all_equal(total, 1, 128);
}

__global__ void count_in_block_scope(int* sum) { atomicAdd_block(sum, 1); }
CASE(scope) {
  int* sum = filled(1, 0);
  count_in_block_scope<<<2, 1>>>(sum);
  return all_equal(sum, 1, 2);
}

__global__ void count_in_volatile(volatile int* count) { *count = *count + 1; }
CASE(volatile_update) {
  int* count = filled(1, 0);
  count_in_volatile<<<2, 1>>>(count);
  return all_equal(count, 1, 2);
}

__global__ void reverse(const int* in, int* out) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], in + threadIdx.x, 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  // <barrier_before_wait>
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
CASE(barrier_before_wait) {
  int* out = allocate<int>(64);
  reverse<<<1, 64>>>(filled(64, 3), out);
  return all_equal(out, 64, 3);
}

__global__ void stage(const int* in, int* out) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], in + threadIdx.x, 4);
  // <no_wait>
  out[threadIdx.x] = tile[threadIdx.x];
}
CASE(no_wait) {
  int* out = allocate<int>(64);
  stage<<<1, 64>>>(filled(64, 3), out);
  return all_equal(out, 64, 3);
}

__global__ void sum_copies(const int* in, int* out) {
  alignas(128) __shared__ int tile[64];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) ptx::mbarrier_init(&full, 1);
  int sum = 0;
  for (int phase = 0; phase < 2; ++phase) {
    ptx::fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) {
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof tile);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, sizeof tile, &full);
    }
    while (!ptx::mbarrier_try_wait_parity(&full, phase / 2)) {
    }
    sum += tile[threadIdx.x];
  }
  out[threadIdx.x] = sum;
}
CASE(parity) {
  int* out = allocate<int>(64);
  sum_copies<<<1, 64>>>(filled(64, 3), out);
  return all_equal(out, 64, 6);
}

__global__ void store_in_bulk(int* out) {
  alignas(128) __shared__ int tile[64];
  tile[threadIdx.x] = 5;
  // <proxy_fence>
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, sizeof tile);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}
CASE(proxy_fence) {
  int* out = allocate<int>(64);
  store_in_bulk<<<1, 64>>>(out);
  return all_equal(out, 64, 5);
}

__global__ void store_seven(int* out) { out[threadIdx.x] = 7; }
CASE(streams) {
  int* out = allocate<int>(64);
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  store_seven<<<1, 64, 0, stream>>>(out);
  // <streams>
  return all_equal(out, 64, 7);
}

CASE(host) {
  int* out = nullptr;
  cudaMallocManaged(&out, 64 * sizeof(int));
  store_seven<<<1, 64>>>(out);
  // <host>
  return out[63] == 7;
}

CASE(host_pointer) {
  int* on_host = static_cast<int*>(calloc(64, sizeof(int)));
  store_seven<<<1, 64>>>(on_host);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void fill_dynamic(int* out) {
  extern __shared__ int dynamic[];
  dynamic[threadIdx.x] = 7;
  __syncthreads();
  out[threadIdx.x] = dynamic[63 - threadIdx.x];
}
CASE(dynamic_size) {
  int* out = allocate<int>(64);
  fill_dynamic<<<1, 64, 64>>>(out);
  return all_equal(out, 64, 7);
}

__global__ void divide(int* out, int divisor) {
  // <divisor>
  *out = 6 / divisor;
}
CASE(divisor) {
  int* out = filled(1, 0);
  divide<<<1, 1>>>(out, 0);
  return all_equal(out, 1, 0);
}

__global__ void read_back(int* data, int* out) {
  data[threadIdx.x] = 4;
  __syncthreads();
  out[threadIdx.x] = __ldg(&data[63 - threadIdx.x]);
}
CASE(read_only_cache) {
  int* out = allocate<int>(64);
  read_back<<<1, 64>>>(filled(64, 0), out);
  return all_equal(out, 64, 4);
}
