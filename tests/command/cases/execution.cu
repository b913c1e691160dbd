// Correct programs whose answers depend on how lanes part, wait and meet again.
#include <numeric>

#include "case.cuh"

__global__ void collatz(int* steps) {
  int taken = 0;
  for (unsigned n = threadIdx.x + 1; n != 1; ++taken) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  __syncwarp();
  steps[threadIdx.x] = __activemask() == ~0U ? taken : -1;
}

CASE(lanes_leave_a_loop_apart_and_meet_again) {
  int* steps = allocate<int>(32);
  collatz<<<1, 32>>>(steps);
  const std::vector<int> host = download(steps, 32);
  return host[0] == 0 && host[5] == 8 && host[26] == 111;
}

__global__ void locked(int* lock, int* total) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total += 1;
  __threadfence();
  atomicExch(lock, 0);
}

CASE(every_lane_takes_one_spin_lock) {
  int* total = filled(1, 0);
  locked<<<5, 70>>>(filled(1, 0), total);
  return all_equal(total, 1, 350);
}

__global__ void relay(volatile int* turn) {
  const int own = static_cast<int>(gridDim.x - 1 - blockIdx.x);
  while (*turn != own) {
  }
  *turn = own + 1;
}

CASE(blocks_wait_for_later_ones) {
  int* turn = filled(1, 0);
  relay<<<40, 1>>>(turn);
  return all_equal(turn, 1, 40);
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recursion(int* out) { out[threadIdx.x] = fibonacci(static_cast<int>(threadIdx.x)); }

CASE(lanes_recurse_to_different_depths) {
  int* out = allocate<int>(10);
  recursion<<<1, 10>>>(out);
  return download(out, 10) == std::vector{0, 1, 1, 2, 3, 5, 8, 13, 21, 34};
}

__global__ void collectives(int* out) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  int sum = lane;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  const unsigned odd = __ballot_sync(~0U, lane % 2);
  const int from_branch = lane < 8 ? __shfl_sync(~0U, lane, 31) : __shfl_sync(~0U, lane * 2, 31);
  const int votes = __syncthreads_count(lane < 3);
  out[threadIdx.x] = sum == 496 && odd == 0xAAAAAAAA && from_branch == 62 && votes == 6 &&
                     __match_any_sync(~0U, lane / 16) == (lane < 16 ? 0xFFFFU : 0xFFFF0000) &&
                     __any_sync(~0U, lane == 9);
}

CASE(shuffles_and_votes) {
  int* out = allocate<int>(64);
  collectives<<<1, 64>>>(out);
  return all_equal(out, 64, 1);
}

__global__ void coordinates(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned index =
      ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[index] = index;
}

CASE(three_dimensions) {
  std::vector<unsigned> expected(2 * 3 * 5 * 7 * 3 * 2);
  std::iota(expected.begin(), expected.end(), 0);
  auto* out = allocate<unsigned>(expected.size());
  coordinates<<<dim3(2, 3, 5), dim3(7, 3, 2)>>>(out);
  return download(out, expected.size()) == expected;
}

struct Parameters {
  char tag;
  double scale;
  int table[5];
};

__global__ void by_value(Parameters parameters, double* out) {
  switch (threadIdx.x) {
    case 0:
      out[0] = parameters.tag;
      break;
    case 1:
      out[1] = parameters.scale;
      break;
    default:
      out[threadIdx.x] = parameters.table[threadIdx.x];
  }
}

CASE(struct_argument_indexed_at_run_time) {
  auto* out = allocate<double>(5);
  by_value<<<1, 5>>>({-3, 0.5, {0, 0, 7, 8, 9}}, out);
  return download(out, 5) == std::vector{-3.0, 0.5, 7.0, 8.0, 9.0};
}
