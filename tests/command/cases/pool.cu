// Pieces of one allocation, marked by the program's own allocator.
#include <warpcheck/pool.hpp>

#include "case.cuh"

int* take(int* pool, int offset, const char* name) {
  warpcheck::mark_allocated(pool + offset, 32 * sizeof(int), name);
  return pool + offset;
}

__global__ void overrun(int* values) {
  // expect: out-of-bounds "past the end of argument 1" "index 32 of `scores`, 128 bytes of a pool"
  values[threadIdx.x] = 1;
}

CASE(past_a_piece) {
  int* pool = allocate<int>(256);
  int* scores = take(pool, 0, "scores");
  take(pool, 64, "labels");
  overrun<<<1, fixed ? 32 : 33>>>(scores);
  return all_equal(scores, 32, 1);
}

__global__ void reuse(int* values) {
  // expect: use-after-free "`scores`"
  values[threadIdx.x] = 1;
}

CASE(a_piece_given_back) {
  int* scores = take(allocate<int>(256), 64, "scores");
  if (!fixed) warpcheck::mark_freed(scores);
  reuse<<<1, 32>>>(scores);
  if (fixed) warpcheck::mark_freed(scores);
  return all_equal(scores, 32, 1);
}

__global__ void accumulate(int* sums) {
  // expect: uninitialized
  sums[threadIdx.x] += 1;
}

CASE(a_fresh_piece_holds_nothing) {
  int* sums = take(filled(256, 0), 0, "sums");
  if (fixed) cudaMemset(sums, 0, 32 * sizeof(int));
  accumulate<<<1, 32>>>(sums);
  return all_equal(sums, 32, 1);
}
