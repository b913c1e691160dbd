// The five kernels of kernels.cuh, with every access checked. WC_DISABLE_CHECKS leaves plain indexing.
#define TILE 16

kernel void saxpy(int n, float a, global const float* x, global float* y, WC_CHECKS(x, y)) {
  const int i = get_global_id(0);
  if (i < n) WC_AT(y, i) = a * WC_AT(x, i) + WC_AT(y, i);
}

kernel void stencil(int n, global const float* in, global float* out, WC_CHECKS(in, out)) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  const int i = y * n + x;
  WC_AT(out, i) =
      0.2f * (WC_AT(in, i) + WC_AT(in, i - n) + WC_AT(in, i + n) + WC_AT(in, i - 1) + WC_AT(in, i + 1));
}

kernel void spmv(int rows, global const int* starts, global const int* columns, global const float* values,
                 global const float* x, global float* y, WC_CHECKS(starts, columns, values, x, y)) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  const int end = WC_AT(starts, row + 1);
  for (int k = WC_AT(starts, row); k < end; ++k) sum += WC_AT(values, k) * WC_AT(x, WC_AT(columns, k));
  WC_AT(y, row) = sum;
}

kernel void matmul(int n, global const float* a, global const float* b, global float* c, WC_CHECKS(a, b, c)) {
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += WC_AT(a, row * n + k) * WC_AT(b, k * n + column);
  WC_AT(c, row * n + column) = sum;
}

kernel void tiled_matmul(int n, global const float* a, global const float* b, global float* c,
                         WC_CHECKS(a, b, c)) {
  local float a_tile[TILE][TILE];
  local float b_tile[TILE][TILE];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  const int column = get_global_id(0);
  const int row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    WC_ARRAY_AT(a_tile, y, x) = WC_AT(a, row * n + start + x);
    WC_ARRAY_AT(b_tile, y, x) = WC_AT(b, (start + y) * n + column);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += WC_ARRAY_AT(a_tile, y, k) * WC_ARRAY_AT(b_tile, k, x);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  WC_AT(c, row * n + column) = sum;
}
