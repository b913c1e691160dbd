// Accesses outside their object, in every kind of memory.
#include <cstdint>

#include "case.cuh"

__global__ void sum_pairs(const int* in, int* out, int last) {
  // expect: out-of-bounds "read of 4 bytes past the end of argument 1 (const int*)" "block (1,0,0) thread (31,0,0)"
  out[blockIdx.x * 32 + threadIdx.x] = in[min(static_cast<int>(blockIdx.x * 32 + threadIdx.x) + 1, last)];
}

CASE(one_element_past) {
  // related: allocated
  const int* in = filled(64, 7);
  int* out = allocate<int>(64);
  // related: launched
  sum_pairs<<<2, 32>>>(in, out, fixed ? 63 : 64);
  return all_equal(out, 64, 7);
}

__global__ void poke(char* bytes, int64_t index) {
  // expect: out-of-bounds "write of 1 byte past the end" "index 101 of a 101-byte allocation (101 elements)"
  bytes[index] = 1;
}

CASE(one_byte_past) {
  char* bytes = filled<char>(101, 0);
  poke<<<1, 1>>>(bytes, fixed ? 100 : 101);
  return download(bytes, 101)[100] == 1;
}

__global__ void poke_far(double* other, double* values, int64_t index) {
  other[0] = 2;
  // expect: out-of-bounds "argument 2 (double*)" "index 1073741824 of an 80-byte allocation"
  values[index] = 1;
}

CASE(gigabytes_past) {
  double* values = filled(10, 0.0);
  double* other = filled(10, 0.0);
  poke_far<<<1, 1>>>(other, values, fixed ? 0 : int64_t{1} << 30);
  return download(values, 1)[0] == 1;
}

__global__ void look_back(const float* in, float* out, int first) {
  // expect: out-of-bounds "before the start of argument 1" "index -1 of"
  out[threadIdx.x] = in[max(static_cast<int>(threadIdx.x) - 1, first)];
}

CASE(before_the_start) {
  float* out = allocate<float>(32);
  look_back<<<1, 32>>>(filled(32, 1.F), out, fixed ? 0 : -1);
  return all_equal(out, 32, 1.F);
}

__global__ void load_quads(const int4* in, int4* out) {
  // expect: out-of-bounds "read of 16 bytes across the end of argument 1"
  out[threadIdx.x] = in[threadIdx.x];
}

CASE(straddling_the_end) {
  int* out = allocate<int>(8);
  load_quads<<<1, 2>>>(reinterpret_cast<int4*>(filled(fixed ? 8 : 7, 5)), reinterpret_cast<int4*>(out));
  return all_equal(out, 8, 5);
}

__global__ void from_halves(const int* lower, const int* upper, int* out, int n) {
  const int low = lower[threadIdx.x % 16];
  // expect: out-of-bounds "argument 2" "index 16 from a pointer to byte 64 of a 128-byte allocation"
  out[threadIdx.x] = low + upper[threadIdx.x % n];
}

CASE(two_arguments_in_one_allocation) {
  const int* both = filled(32, 1);
  int* out = allocate<int>(32);
  from_halves<<<1, 32>>>(both, both + 16, out, fixed ? 16 : 17);
  return all_equal(out, 32, 2);
}

__global__ void through_table(int* const* rows, int column) {
  // expect: out-of-bounds "past the end of a 16-byte allocation"
  rows[0][column] = 3;
}

CASE(pointer_read_from_memory) {
  int* row = filled(4, 3);
  through_table<<<1, 1>>>(filled(1, row), fixed ? 3 : 4);
  return all_equal(row, 4, 3);
}

__global__ void count(unsigned* bins, int n) {
  // expect: out-of-bounds "atomic update of 4 bytes past the end" "and 23 more threads"
  atomicAdd(&bins[threadIdx.x % n], 1);
}

CASE(atomic_past) {
  unsigned* bins = filled(8, 0U);
  count<<<1, 32>>>(bins, fixed ? 8 : 32);
  return all_equal(bins, 8, 4U);
}

__global__ void two_tiles(int* out, int step) {
  __shared__ int first[32];
  __shared__ int second[32];
  first[threadIdx.x] = 1;
  second[threadIdx.x] = 2;
  __syncthreads();
  // expect: out-of-bounds "past the end of shared array `first`" "index 32 of a 128-byte shared array"
  out[threadIdx.x] = first[threadIdx.x + step] + second[31 - threadIdx.x];
}

CASE(into_the_next_shared_array) {
  int* out = allocate<int>(32);
  two_tiles<<<1, 32>>>(out, fixed ? 0 : 32);
  return all_equal(out, 32, 3);
}

__global__ void far_in_shared(int* out, int index) {
  __shared__ int near[4];
  __shared__ int tile[4];
  near[threadIdx.x] = tile[threadIdx.x] = 1;
  __syncthreads();
  // expect: out-of-bounds "shared array `tile`"
  out[threadIdx.x] = near[threadIdx.x ^ 1] + tile[index];
}

CASE(megabytes_past_a_shared_array) {
  int* out = allocate<int>(4);
  far_in_shared<<<1, 4>>>(out, fixed ? 0 : 5'000'000);
  return all_equal(out, 4, 2);
}

__global__ void staged(float* out) {
  extern __shared__ float stage[];
  // expect: out-of-bounds "past the end of dynamic shared array `stage`" "third parameter"
  stage[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = stage[threadIdx.x % 2];
}

CASE(dynamic_shared_sized_in_elements) {
  float* out = allocate<float>(64);
  staged<<<1, 64, fixed ? 64 * sizeof(float) : 64>>>(out);
  return all_equal(out, 64, 1.F);
}

__constant__ int weights[4] = {1, 1, 1, 1};
__constant__ int after_weights[4] = {2, 2, 2, 2};

__global__ void weigh(int* out, int n) {
  // expect: out-of-bounds "past the end of constant variable `weights`"
  out[threadIdx.x] = weights[threadIdx.x % n] + after_weights[threadIdx.x % 4];
}

CASE(constant_memory) {
  int* out = allocate<int>(8);
  weigh<<<1, 8>>>(out, fixed ? 4 : 5);
  return all_equal(out, 8, 3);
}

__device__ int totals[4];

__global__ void set_total(int index) {
  // expect: out-of-bounds "past the end of device variable `totals`"
  totals[index] = 1;
}

CASE(device_variable) {
  set_total<<<1, 1>>>(fixed ? 3 : 4);
  int host[4] = {};
  cudaMemcpyFromSymbol(host, totals, sizeof host);
  return host[3] == 1;
}

__global__ void two_locals(int* out, int count, int index) {
  int first[8];
  int second[8];
  for (int i = 0; i < count; ++i) first[i] = second[i] = 1;
  // expect: out-of-bounds "past the end of a local array"
  out[0] = first[index] + second[index % 8];
}

CASE(into_the_next_local_array) {
  int* out = allocate<int>(1);
  two_locals<<<1, 1>>>(out, 8, fixed ? 7 : 8);
  return all_equal(out, 1, 2);
}

__device__ __noinline__ int element(const int* values, int index) {
  // expect: out-of-bounds "in element" "called from" "argument 1"
  return values[index];
}

__global__ void call_element(const int* in, int* out, int index) { *out = element(in, index); }

CASE(in_a_called_function) {
  int* out = allocate<int>(1);
  call_element<<<1, 1>>>(filled(3, 4), out, fixed ? 2 : 3);
  return all_equal(out, 1, 4);
}

__global__ void two_faults(const int* in, int* out, int shift) {
  // expect: out-of-bounds "read of 4 bytes"
  const int value = in[threadIdx.x + shift];
  // expect: out-of-bounds "write of 4 bytes" "and 2 more threads"
  out[threadIdx.x + 3 * shift] = value;
}

CASE(the_run_goes_on_and_repeats_merge) {
  const int* in = filled(32, 1);
  int* out = filled(32, 1);
  for (int round = 0; round < 5; ++round) two_faults<<<1, 32>>>(in, out, fixed ? 0 : 1);
  return all_equal(out, 32, 1);
}

__global__ void from_heap(int* out, int index) {
  int* cells = static_cast<int*>(malloc(4 * sizeof(int)));
  // expect: out-of-bounds "allocation of the device's heap"
  cells[index] = 5;
  *out = static_cast<volatile int*>(cells)[index % 4 == 0 ? 1 : index] == 5 || index == 4 ? 5 : 0;
  free(cells);
}

CASE(device_heap) {
  // options: --check memory
  int* out = allocate<int>(1);
  from_heap<<<1, 1>>>(out, fixed ? 3 : 4);
  return all_equal(out, 1, 5);
}
