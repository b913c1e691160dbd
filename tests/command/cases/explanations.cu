// What a report says of why a fault came about.
#include "case.cuh"

struct Extent {
  int rows;
};
struct Matrix : Extent {
  float scale;
  float* data;
};

__global__ void double_rows(float* data, unsigned last) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  // expect: out-of-bounds "and 14 more threads: the last block's threads 113 to 127"
  if (row <= last) data[row] *= 2;
}
CASE(threads_of_the_last_block) {
  float* data = filled(241, 1.F);
  double_rows<<<2, 128>>>(data, fixed ? 240 : 255);
  return all_equal(data, 241, 2.F);
}

__global__ void scale_one(Matrix matrix, bool is_on,  // A comment, with a comma.
                          const float* __restrict__ factors, unsigned char row) {
  // expect: out-of-bounds "arguments: matrix = {rows = 241, scale = 0.5, data = <241 elements>}, is_on = true, factors = <2 elements>, row = 255"
  if (is_on) matrix.data[row] *= matrix.scale * factors[0];
}
CASE(arguments_by_name) {
  float* data = filled(241, 1.F);
  scale_one<<<1, 1>>>({{241}, 0.5F, data}, true, filled(3, 4.F) + 1, fixed ? 0 : 255);
  return all_equal(data, 1, 2.F);
}

__global__ void fill_tile(int* out, unsigned rows) {
  // expect: out-of-bounds ": every thread with threadIdx.y == 31"
  if (threadIdx.y < rows) out[threadIdx.y * 8 + threadIdx.x] = 1;
}
CASE(one_row_of_threads) {
  int* out = allocate<int>(size_t{31} * 8);
  fill_tile<<<1, dim3(8, 32)>>>(out, fixed ? 31 : 32);
  return all_equal(out, size_t{31} * 8, 1);
}

__global__ void fill_up_to(int* out, unsigned count) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  // expect: out-of-bounds ": every thread with blockIdx.x * blockDim.x + threadIdx.x >= 100"
  if (index < count) out[index] = 1;
}
CASE(tail_of_the_grid) {
  int* out = allocate<int>(100);
  fill_up_to<<<4, 64>>>(out, fixed ? 100 : 256);
  return all_equal(out, 100, 1);
}

__global__ void read_next_lane(const int* in, int* out, unsigned width) {
  // expect: out-of-bounds ": every thread with threadIdx.x % 32 == 31"
  out[threadIdx.x] = in[(threadIdx.x % 32 + 1) % width];
}
CASE(last_lane_of_each_warp) {
  int* out = allocate<int>(96);
  read_next_lane<<<1, 96>>>(filled(32, 1), out, fixed ? 32 : 33);
  return all_equal(out, 96, 1);
}

__device__ float weight(unsigned index) {
  extern __shared__ float weights[];
  return weights[index];
}
__global__ void weigh(float* out, unsigned written) {
  extern __shared__ int indices[];
  for (unsigned index = threadIdx.x; index < written; index += 32) indices[index] = 0;
  __syncthreads();
  // expect: uninitialized "dynamic shared array `weights`" "first read: index 40 of" "by then only elements 0 to 39 had been written"
  out[threadIdx.x] = 2 * weight(32 + threadIdx.x);
}
CASE(unwritten_part_of_a_dynamic_array) {
  auto* out = allocate<float>(32);
  weigh<<<1, 32, 256>>>(out, fixed ? 64 : 40);
  return all_equal(out, 32, 0.F);
}

__global__ void load_rows(unsigned* out, unsigned first_row) {
  alignas(16) __shared__ unsigned short tile[8][8];
  tile[threadIdx.x / 8][threadIdx.x % 8] = tile[threadIdx.x / 8 + 4][threadIdx.x % 8] = 0;
  __syncwarp();
  const auto row = static_cast<unsigned>(__cvta_generic_to_shared(tile)) + 16 * (first_row + threadIdx.x % 8);
  // expect: out-of-bounds "index 64 of a 128-byte shared array (64 elements"
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[threadIdx.x]) : "r"(row));
}
CASE(elements_of_a_matrix_load) {
  auto* out = allocate<unsigned>(32);
  load_rows<<<1, 32>>>(out, fixed ? 0 : 1);
  return all_equal(out, 32, 0U);
}

// expect: non-finite "makes a NaN from an infinity" "operands: -inf, -inf"
__global__ void subtract(float* value, float top) { *value -= top; }
// options: --nan-check
CASE(infinity_minus_infinity) {
  float* value = filled(1, -INFINITY);
  subtract<<<1, 1>>>(value, fixed ? -1e30F : -INFINITY);
  return all_equal(value, 1, -INFINITY);
}

__global__ void square_tile(unsigned* out, unsigned pair) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2}, {%3, %3};"
      : "=r"(out[threadIdx.x]), "=r"(out[32 + threadIdx.x])
      // expect: non-finite "makes an infinity from finite operands" "the largest operand: 256" "a wider type"
      : "r"(pair), "r"(0));
}
// options: --nan-check
// advice: "scale the inputs down, or accumulate in a wider type"
CASE(overflow_in_an_accumulator) {
  auto* out = allocate<unsigned>(64);
  square_tile<<<1, 32>>>(out, fixed ? 0x3C003C00 : 0x5C005C00);  // Pairs of 1 and of 256.
  return all_equal(out, 64, 0x48004800U);
}
