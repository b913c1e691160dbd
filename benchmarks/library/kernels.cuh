// Nine kernels, each written once over any array type, so that only the way of checking differs.
#pragma once

#include <cassert>

#include <warpcheck/deferred_view.hpp>
#include <warpcheck/grid.hpp>
#include <warpcheck/view.hpp>

namespace wc = warpcheck;

constexpr int kTile = 16;

// A pointer with 32-bit index arithmetic, as a kernel without views has it.
template <class T, bool Asserts>
struct plain_array {
  T* data;
  int rows;
  int columns;

  __device__ T& operator[](int i) const {
    if constexpr (Asserts) assert(static_cast<unsigned>(i) < static_cast<unsigned>(rows));
    return data[i];
  }
  __device__ T& operator()(int i, int j) const {
    if constexpr (Asserts) {
      assert(static_cast<unsigned>(i) < static_cast<unsigned>(rows) &&
             static_cast<unsigned>(j) < static_cast<unsigned>(columns));
    }
    return data[i * columns + j];
  }
};

template <bool Asserts>
struct plain_arrays {
  template <class T, int Rank = 1>
  using array = plain_array<T, Asserts>;

  template <class T>
  static array<T> vector(T* data, int size) {
    return {data, size, 1};
  }
  template <class T>
  static __host__ __device__ array<T> matrix(T* data, int rows, int columns) {
    return {data, rows, columns};
  }
};

struct view_arrays {
  template <class T, int Rank = 1>
  using array = wc::view<T, Rank>;

  template <class T>
  static array<T> vector(T* data, int size) {
    return {data, size};
  }
  template <class T>
  static __host__ __device__ array<T, 2> matrix(T* data, int rows, int columns) {
    return {data, rows, columns};
  }
};

template <class Arrays, class T, int Rank = 1>
using array_of = typename Arrays::template array<T, Rank>;

__device__ inline int global_x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ inline int global_y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

template <class A>
__global__ void saxpy(int n, float a, array_of<A, const float> x, array_of<A, float> y) {
  const int i = global_x();
  if (i < n) y[i] = a * x[i] + y[i];
}

template <class A>
__global__ void stencil(int n, array_of<A, const float, 2> in, array_of<A, float, 2> out) {
  const int x = global_x();
  const int y = global_y();
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  out(y, x) = 0.2f * (in(y, x) + in(y - 1, x) + in(y + 1, x) + in(y, x - 1) + in(y, x + 1));
}

template <class A>
__global__ void spmv(int rows, array_of<A, const int> starts, array_of<A, const int> columns,
                     array_of<A, const float> values, array_of<A, const float> x, array_of<A, float> y) {
  const int row = global_x();
  if (row >= rows) return;
  float sum = 0;
  const int end = starts[row + 1];
  for (int k = starts[row]; k < end; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

template <class A>
__global__ void matmul(int n, array_of<A, const float, 2> a, array_of<A, const float, 2> b,
                       array_of<A, float, 2> c) {
  const int column = global_x();
  const int row = global_y();
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a(row, k) * b(k, column);
  c(row, column) = sum;
}

template <class A>
__global__ void tiled_matmul(int n, array_of<A, const float, 2> a, array_of<A, const float, 2> b,
                             array_of<A, float, 2> c) {
  __shared__ float a_storage[kTile * kTile];
  __shared__ float b_storage[kTile * kTile];
  const auto a_tile = A::matrix(a_storage, kTile, kTile);
  const auto b_tile = A::matrix(b_storage, kTile, kTile);
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const int column = global_x();
  const int row = global_y();
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    a_tile(y, x) = a(row, start + x);
    b_tile(y, x) = b(start + y, column);
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile(y, k) * b_tile(k, x);
    __syncthreads();
  }
  c(row, column) = sum;
}

// These four take blocks of 32 by 8 threads.

template <class A>
__global__ void transpose(int /*n*/, array_of<A, const float, 2> in, array_of<A, float, 2> out) {
  __shared__ float tile[32][33];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  for (int step = 0; step < 32; step += 8)
    tile[y + step][x] = in(blockIdx.y * 32 + y + step, blockIdx.x * 32 + x);
  __syncthreads();
  for (int step = 0; step < 32; step += 8)
    out(blockIdx.x * 32 + y + step, blockIdx.y * 32 + x) = tile[x][y + step];
}

__device__ inline float sum_over_warp(float value) {
  for (int gap = 16; gap != 0; gap /= 2) value += __shfl_xor_sync(~0U, value, gap);
  return value;
}

// A warp takes a row.
template <class A>
__global__ void normalize(int n, array_of<A, const float, 2> in, array_of<A, float, 2> out) {
  const int row = global_y();
  float squares = 0;
  for (int k = global_x(); k < n; k += 32) squares += in(row, k) * in(row, k);
  const float scale = rsqrtf(sum_over_warp(squares) + 1);
  for (int k = global_x(); k < n; k += 32) out(row, k) = in(row, k) * scale;
}

template <class A>
__global__ void blur(int n, array_of<A, const float, 2> in, array_of<A, float, 2> out) {
  const int x = global_x();
  const int y = global_y();
  if (x < 2 || y < 2 || x >= n - 2 || y >= n - 2) return;
  float sum = 0;
  for (int down = -2; down <= 2; ++down) {
    for (int across = -2; across <= 2; ++across) sum += in(y + down, x + across);
  }
  out(y, x) = sum / 25;
}

constexpr int kColumnParts = 64;

template <class A>
__global__ void column_sums(int n, array_of<A, const float, 2> in, array_of<A, float, 2> out) {
  const int x = global_x();
  float sum = 0;
  for (int y = global_y(); y < n; y += kColumnParts) sum += in(y, x);
  out(global_y(), x) = sum;
}

// The fastest form: narrow a view to what the loop covers, and the compiler drops the checks inside it.
// Defer the check of an index that comes from memory.

__global__ void narrowed_stencil(int n, wc::view<const float, 2> in, wc::view<float, 2> out) {
  const int x = global_x();
  const int y = global_y();
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  const auto near = in.subview({y - 1, x - 1}, {3, 3});
  out(y, x) = 0.2f * (near(1, 1) + near(0, 1) + near(2, 1) + near(1, 0) + near(1, 2));
}

__global__ void narrowed_spmv(int rows, wc::view<const int> starts, wc::view<const int> columns,
                              wc::view<const float> values, wc::view<const float> x, wc::view<float> y) {
  const int row = global_x();
  if (row >= rows) return;
  const int start = starts[row];
  const int length = starts[row + 1] - start;
  const auto row_columns = columns.subview(start, length);
  const auto row_values = values.subview(start, length);
  const wc::deferred_view gathered(x);
  float sum = 0;
  for (const auto k : wc::indices(length)) sum += row_values[k] * gathered[row_columns[k]];
  y[row] = sum;
}

__global__ void narrowed_matmul(int n, wc::view<const float, 2> a, wc::view<const float, 2> b,
                                wc::view<float, 2> c) {
  const int column = global_x();
  const int row = global_y();
  if (row >= n || column >= n) return;
  const auto a_row = a.slice(row).subview(0, n);
  const auto b_column = b.slice<1>(column).subview(0, n);
  float sum = 0;
  for (const auto k : wc::indices(n)) sum += a_row[k] * b_column[k];
  c(row, column) = sum;
}

__global__ void narrowed_transpose(int /*n*/, wc::view<const float, 2> in, wc::view<float, 2> out) {
  __shared__ float tile[32][33];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const auto from = in.subview({blockIdx.y * 32 + y, blockIdx.x * 32 + x}, {25, 1});
  for (int step = 0; step < 32; step += 8) tile[y + step][x] = from(step, 0);
  __syncthreads();
  const auto to = out.subview({blockIdx.x * 32 + y, blockIdx.y * 32 + x}, {25, 1});
  for (int step = 0; step < 32; step += 8) to(step, 0) = tile[x][y + step];
}

__global__ void narrowed_normalize(int n, wc::view<const float, 2> in, wc::view<float, 2> out) {
  const auto from = in.slice(global_y()).subview(0, n);
  const auto to = out.slice(global_y()).subview(0, n);
  float squares = 0;
  for (int k = global_x(); k < n; k += 32) squares += from[k] * from[k];
  const float scale = rsqrtf(sum_over_warp(squares) + 1);
  for (int k = global_x(); k < n; k += 32) to[k] = from[k] * scale;
}

__global__ void narrowed_blur(int n, wc::view<const float, 2> in, wc::view<float, 2> out) {
  const int x = global_x();
  const int y = global_y();
  if (x < 2 || y < 2 || x >= n - 2 || y >= n - 2) return;
  const auto near = in.subview({y - 2, x - 2}, {5, 5});
  float sum = 0;
  for (int down = 0; down < 5; ++down) {
    for (int across = 0; across < 5; ++across) sum += near(down, across);
  }
  out(y, x) = sum / 25;
}

__global__ void narrowed_column_sums(int n, wc::view<const float, 2> in, wc::view<float, 2> out) {
  const auto column = in.slice<1>(global_x()).subview(0, n);
  float sum = 0;
  for (int y = global_y(); y < n; y += kColumnParts) sum += column[y];
  out(global_y(), global_x()) = sum;
}
