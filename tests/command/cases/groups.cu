// Cooperative groups, and libcu++'s atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>

#include "case.cuh"

namespace cg = cooperative_groups;

__global__ void rotate_through_grid(int* data, bool fixed) {
  const cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < 3; ++round) {
    // related: conflicting access
    const int next = data[(grid.thread_rank() + 70) % grid.size()];
    fixed ? grid.sync() : __syncthreads();
    // expect: data-race "different blocks"
    data[grid.thread_rank()] = next + 1;
    grid.sync();
  }
}
CASE(grid_sync) {
  int* data = filled(320, 0);
  void* arguments[]{&data, &fixed};
  cudaLaunchCooperativeKernel(rotate_through_grid, 5, 64, arguments);
  return all_equal(data, 320, 3);
}

template <int Size>
__global__ void swap_in_tile(int* data, int distance) {
  const auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
  data[threadIdx.x] = 1;
  tile.sync();
  // expect: data-race
  data[128 + threadIdx.x] = data[threadIdx.x ^ distance];
}
CASE(tile_of_eight) {
  int* data = filled(256, 0);
  swap_in_tile<8><<<1, 128>>>(data, fixed ? 7 : 8);
  return all_equal(data, 256, 1);
}

CASE(tile_of_two_warps) {
  int* data = filled(256, 0);
  swap_in_tile<64><<<1, 128>>>(data, 32);
  return all_equal(data, 256, 1);
}

__global__ void use_collectives(int* out) {
  const cg::thread_block block = cg::this_thread_block();
  const auto wide = cg::tiled_partition<64>(block);
  const auto narrow = cg::tiled_partition<16>(block);
  int sum = 0;
  for (int round = 0; round < 3; ++round) sum += cg::reduce(wide, 1, cg::plus<int>());
  sum += cg::inclusive_scan(wide, 1) - wide.thread_rank();
  sum += cg::exclusive_scan(narrow, 1.0F) - narrow.thread_rank();
  sum += wide.shfl(1, 40) + wide.any(threadIdx.x % 64 == 3);
  if (threadIdx.x % 3 == 0) {
    const cg::coalesced_group active = cg::coalesced_threads();
    sum += cg::reduce(active, 1.0F, cg::plus<float>()) - active.size();
    sum += cg::exclusive_scan(active, 1) - active.thread_rank();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}
CASE(collectives) {
  int* out = allocate<int>(256);
  use_collectives<<<2, 128>>>(out);
  return all_equal(out, 256, 195);
}

__global__ void publish(int* data, int* flag, bool fixed) {
  const cuda::atomic_ref<int, cuda::thread_scope_device> is_ready(*flag);
  if (blockIdx.x == 1) {
    data[0] = 4;
    is_ready.store(1, cuda::memory_order_release);
    return;
  }
  is_ready.wait(0, fixed ? cuda::memory_order_acquire : cuda::memory_order_relaxed);
  // expect: data-race
  data[1] = data[0];
}
CASE(atomic_ref) {
  int* data = filled(2, 0);
  publish<<<2, 1>>>(data, filled(1, 0), fixed);
  return all_equal(data, 2, 4);
}
