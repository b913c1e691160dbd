// Without optimisation, the compiler does not use the read-only cache for __restrict__ pointers.
// builds: optimised
#include "case.cuh"

__global__ void two_sweeps(const int* __restrict__ in, int* __restrict__ out) {
  // related: written
  out[threadIdx.x] = in[threadIdx.x] + 1;
  __syncthreads();
  // expect: aliasing "argument 1 (const int*) overlaps argument 2 (int*)"
  out[64 + threadIdx.x] = in[63 - threadIdx.x];
}
// advice: "pass separate buffers, or drop __restrict__ and __ldg from"
CASE(one_buffer_for_two_arguments) {
  int* values = filled(1 << 14, 1);
  int* out = fixed ? values + 64 : values;
  two_sweeps<<<1, 64>>>(values, out);
  return all_equal(out, 64, 2);
}

__global__ void bump_and_read(int* values, int* out, bool fixed) {
  values[threadIdx.x] = __ldg(values + threadIdx.x) + 1;
  __syncthreads();
  // expect: aliasing "ordinary load"
  out[threadIdx.x] = fixed ? values[threadIdx.x ^ 1] : __ldg(values + (threadIdx.x ^ 1));
}
CASE(ldg_after_a_write) {
  int* out = allocate<int>(64);
  bump_and_read<<<1, 64>>>(filled(64, 1), out, fixed);
  return all_equal(out, 64, 2);
}
