// Matrices held by a warp, and memory from alloca.
#include <mma.h>

#include "case.cuh"

namespace wmma = nvcuda::wmma;

constexpr int kSide = 16;
constexpr int kArea = kSide * kSide;

__device__ __forceinline__ void square(const half* matrix, float* product) {
  wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float> sums;
  wmma::fill_fragment(sums, 0);
  wmma::load_matrix_sync(a, matrix, kSide);
  wmma::load_matrix_sync(b, matrix, kSide);
  wmma::mma_sync(sums, a, b, sums);
  // expect: out-of-bounds "past the end of argument 2"
  wmma::store_matrix_sync(product, sums, kSide, wmma::mem_row_major);
}

__global__ void square_of_global(const half* matrix, float* product) { square(matrix, product); }
CASE(tile_past_the_last_row) {
  float* product = allocate<float>(fixed ? kArea : kArea - kSide);
  square_of_global<<<1, 32>>>(filled(kArea, half(2)), product);
  return fixed && all_equal(product, kArea, 64.0F);
}

// The last row of the tile is never set, which spoils the last row and column of the product alone.
__global__ void padded(float* out, int used) {
  __shared__ alignas(32) half tile[kArea];
  __shared__ alignas(32) float product[kArea];
  for (int at = threadIdx.x; at < kArea - kSide; at += 32) tile[at] = 2;
  square(tile, product);
  // expect: uninitialized "shared array `tile`"
  out[threadIdx.x] = product[threadIdx.x % used * kSide + (threadIdx.x + 3) % used];
}
CASE(unset_padding) {
  float* out = allocate<float>(32);
  padded<<<1, 32>>>(out, fixed ? kSide - 1 : kSide);
  return all_equal(out, 32, 64.0F);
}

__device__ __noinline__ unsigned load_transposed(const void* row) {
  unsigned pair = 0;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
               : "=r"(pair)
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
  return pair;
}

// Only the first eight lanes give an address that counts.
__global__ void handed_over(unsigned* out, bool fixed) {
  __shared__ alignas(16) unsigned tile[32];
  if (threadIdx.x < 32) tile[threadIdx.x] = 0x70007;
  if (fixed) __syncthreads();
  // expect: data-race "shared array `tile`"
  if (threadIdx.x >= 32) out[threadIdx.x % 32] = load_transposed(&tile[threadIdx.x % 32 * 4]);
}
CASE(rows_of_another_warp) {
  unsigned* out = allocate<unsigned>(32);
  handed_over<<<1, 64>>>(out, fixed);
  return all_equal(out, 32, 0x70007U);
}

__global__ void some_lanes(unsigned* out, unsigned lanes) {
  __shared__ alignas(16) unsigned tile[32];
  tile[threadIdx.x] = 0x70007;
  __syncwarp();
  // expect: warp-mask "lanes 16-31"
  if (threadIdx.x < lanes) out[threadIdx.x] = load_transposed(&tile[threadIdx.x % 8 * 4]);
}
// advice: "a mask has a bit for each lane that takes part, and all of"
CASE(half_a_warp) {
  unsigned* out = allocate<unsigned>(32);
  some_lanes<<<1, 32>>>(out, fixed ? 32 : 16);
  return all_equal(out, 32, 0x70007U);
}

__global__ void on_the_stack(int* out, int room, int used) {
  auto* values = static_cast<volatile int*>(alloca(room * sizeof(int)));
  // expect: out-of-bounds "write of 4 bytes"
  for (int at = 0; at < used; ++at) values[at] = at;
  auto* more = static_cast<volatile int*>(alloca((threadIdx.x + 1) * sizeof(int)));
  more[threadIdx.x] = 4;
  out[threadIdx.x] = values[3] + more[threadIdx.x];
}
CASE(alloca_overrun) {
  int* out = allocate<int>(32);
  on_the_stack<<<1, 32>>>(out, 8, fixed ? 8 : 9);
  return all_equal(out, 32, 7);
}
