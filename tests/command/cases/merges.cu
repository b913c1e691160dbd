// builds: optimised
// A merge that looks one key past the end of its inputs.
#include "case.cuh"

__global__ void count_common(const int* in, int set, int a_end, int b_end, int* out) {
  __shared__ int keys[16];
  for (int i = 0; i < set; ++i) keys[i] = in[i];
  int a = 0;
  int b = a_end;
  int a_key = keys[a];
  int b_key = keys[b];
  int common = 0;
#pragma unroll
  for (int step = 0; step < 6; ++step) {
    const bool is_a_less = a_key < b_key;
    const bool is_b_less = b_key < a_key;
    common += a < a_end && b < b_end && is_a_less == is_b_less ? 1 : 0;
    // expect: uninitialized "`keys`"
    if (!is_b_less) a_key = keys[++a];
    if (!is_a_less) b_key = keys[++b];
  }
  *out = common;
}
CASE(key_missing_from_a_merge) {
  int* out = allocate<int>(1);
  count_common<<<1, 1>>>(upload<int>({1, 3, 5, 7, 1, 5}), fixed ? 6 : 5, 4, 6, out);
  return all_equal(out, 1, 2);
}
