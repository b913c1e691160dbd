// The kernels that this benchmark adds to the library's five.
#pragma once

#include <cfloat>

constexpr int kTransposeTile = 32;
constexpr int kTransposeRows = 8;

__global__ static void transpose(int n, const float* in, float* out) {
  __shared__ float tile[kTransposeTile][kTransposeTile + 1];
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const int left = static_cast<int>(blockIdx.x) * kTransposeTile;
  const int top = static_cast<int>(blockIdx.y) * kTransposeTile;
  for (int j = 0; j < kTransposeTile; j += kTransposeRows) {
    if (left + x < n && top + y + j < n) tile[y + j][x] = in[(top + y + j) * n + left + x];
  }
  __syncthreads();
  for (int j = 0; j < kTransposeTile; j += kTransposeRows) {
    if (top + x < n && left + y + j < n) out[(left + y + j) * n + top + x] = tile[x][y + j];
  }
}

template <class Combine>
__device__ float combined_in_block(float value, float* scratch, Combine combine) {
  __syncthreads();
  scratch[threadIdx.x] = value;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) scratch[threadIdx.x] = combine(scratch[threadIdx.x], scratch[threadIdx.x + half]);
  }
  __syncthreads();
  return scratch[0];
}

// One block takes one row.
__global__ static void softmax(int columns, const float* in, float* out) {
  __shared__ float scratch[256];
  const int first = static_cast<int>(threadIdx.x);
  const int step = static_cast<int>(blockDim.x);
  in += static_cast<size_t>(blockIdx.x) * columns;
  out += static_cast<size_t>(blockIdx.x) * columns;
  float largest = -FLT_MAX;
  for (int i = first; i < columns; i += step) largest = fmaxf(largest, in[i]);
  largest = combined_in_block(largest, scratch, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int i = first; i < columns; i += step) sum += __expf(in[i] - largest);
  sum = combined_in_block(sum, scratch, [](float a, float b) { return a + b; });
  for (int i = first; i < columns; i += step) out[i] = __expf(in[i] - largest) / sum;
}

constexpr int kWideTile = 128;
constexpr int kDepth = 8;
constexpr int kPatch = 8;

// Each of 256 threads keeps an 8 by 8 patch of the product in registers.
__global__ static void __launch_bounds__(256)
    register_tiled_matmul(int n, const float* a, const float* b, float* c) {
  __shared__ float a_tile[kDepth][kWideTile];
  __shared__ float b_tile[kDepth][kWideTile];
  const int thread = static_cast<int>(threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * kWideTile;
  const int left = static_cast<int>(blockIdx.x) * kWideTile;
  const int down = thread / 16 * kPatch;
  const int across = thread % 16 * kPatch;
  float sums[kPatch][kPatch] = {};
  for (int start = 0; start < n; start += kDepth) {
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      const int a_row = thread / kDepth + 32 * part;
      const int a_k = thread % kDepth;
      a_tile[a_k][a_row] = top + a_row < n && start + a_k < n ? a[(top + a_row) * n + start + a_k] : 0;
      const int b_k = thread / kWideTile + 2 * part;
      const int b_column = thread % kWideTile;
      b_tile[b_k][b_column] =
          start + b_k < n && left + b_column < n ? b[(start + b_k) * n + left + b_column] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kPatch; ++i) {
#pragma unroll
        for (int j = 0; j < kPatch; ++j) sums[i][j] += a_tile[k][down + i] * b_tile[k][across + j];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kPatch; ++i) {
#pragma unroll
    for (int j = 0; j < kPatch; ++j) {
      if (top + down + i < n && left + across + j < n)
        c[(top + down + i) * n + left + across + j] = sums[i][j];
    }
  }
}
