// Barriers, masks and hangs, and the checks that must be asked for.
#include "case.cuh"

bool ran() { return cudaDeviceSynchronize() == cudaSuccess; }

__global__ void meet_apart(volatile int* out, int split) {
  if (threadIdx.x < split) {
    out[threadIdx.x] = 1;
    // expect: barrier-divergence "different barriers"
    __syncthreads();
    out[threadIdx.x] = 2;
  } else {
    // related: other barrier
    __syncthreads_or(0);
  }
}
// advice: "every thread of the block that has not exited must reach"
CASE(warps_at_different_barriers) {
  meet_apart<<<1, 64>>>(allocate<int>(64), fixed ? 64 : 32);
  return ran();
}

__global__ void meet_in_loop(volatile int* out, int n, bool fixed) {
  const int end = fixed ? (n + 63) / 64 * 64 : n;
  for (int i = threadIdx.x; i < end; i += 64) {
    // expect: barrier-divergence
    __syncthreads();
    out[threadIdx.x] = i;
  }
  // related: other barrier
  __syncthreads();
}
CASE(barrier_in_a_loop_of_uneven_length) {
  meet_in_loop<<<1, 64>>>(allocate<int>(64), 100, fixed);
  return ran();
}

__device__ __noinline__ void wait_for_block() {
  // expect: barrier-divergence
  __syncthreads();
}
__global__ void call_apart(volatile int* out, int split) {
  if (threadIdx.x < split) wait_for_block();
  out[threadIdx.x] = 1;
  wait_for_block();
}
CASE(one_barrier_reached_through_different_calls) {
  call_apart<<<1, 32>>>(allocate<int>(32), fixed ? 32 : 7);
  return ran();
}

__global__ void leave_early(int* out, int n) {
  __shared__ int tile[96];
  if (threadIdx.x >= n) return;
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = __syncthreads_count(tile[n - 1 - threadIdx.x]);
}
CASE(exited_threads_hold_up_no_barrier) {
  int* out = allocate<int>(41);
  leave_early<<<1, 96>>>(out, 41);
  return all_equal(out, 41, 41);
}

__global__ void pipeline(int* out) {
  __shared__ int slots[32];
  if (threadIdx.x < 32) {
    for (int round = 0; round < 4; ++round) {
      slots[threadIdx.x] = round;
      asm volatile("bar.arrive 1, 96;" ::: "memory");
      asm volatile("bar.sync 2, 96;" ::: "memory");
    }
    return;
  }
  int sum = 0;
  for (int round = 0; round < 4; ++round) {
    asm volatile("bar.sync 1, 96;" ::: "memory");
    sum += slots[threadIdx.x % 32];
    asm volatile("bar.arrive 2, 96;" ::: "memory");
  }
  out[threadIdx.x - 32] = sum;
}
CASE(specialised_warps_meet_from_different_places) {
  int* out = allocate<int>(64);
  pipeline<<<1, 96>>>(out);
  return all_equal(out, 64, 6);
}

__global__ void wait_at_own_barrier(int second) {
  if (threadIdx.x < 32) {
    // expect: deadlock "32 threads waiting at a barrier"
    asm volatile("bar.sync 1, 64;");
  } else {
    // related: waiting at a barrier
    asm volatile("bar.sync %0, 64;" ::"r"(second));
  }
}
CASE(named_barriers_that_differ) {
  wait_at_own_barrier<<<1, 64>>>(fixed ? 1 : 2);
  return ran();
}

// expect: deadlock
__global__ void wait_for_count(int threads) { asm volatile("bar.sync 1, %0;" ::"r"(threads)); }
CASE(barrier_for_more_threads_than_there_are) {
  wait_for_count<<<1, 64>>>(fixed ? 64 : 96);
  return ran();
}

// expect: barrier-divergence "no multiple of 32"
__global__ void wait_for_odd_count(int threads) { asm volatile("bar.sync 1, %0;" ::"r"(threads)); }
CASE(barrier_for_part_of_a_warp) {
  wait_for_odd_count<<<1, 64>>>(fixed ? 64 : 48);
  return ran();
}

// expect: warp-mask "missing from its own member mask" "lanes 16-31"
__global__ void broadcast(int* out, unsigned mask) { out[threadIdx.x] = __shfl_sync(mask, 5, 0); }
CASE(lane_missing_from_its_mask) {
  int* out = allocate<int>(32);
  broadcast<<<1, 32>>>(out, fixed ? ~0U : 0xFFFF);
  return all_equal(out, 32, 5);
}

__global__ void vote_with_masks(int* out, unsigned upper_mask) {
  // expect: warp-mask "different member masks"
  out[threadIdx.x] = __any_sync(threadIdx.x < 16 ? ~0U : upper_mask, true);
}
CASE(masks_that_disagree) {
  int* out = allocate<int>(32);
  vote_with_masks<<<1, 32>>>(out, fixed ? ~0U : 0xFFFF0000);
  return all_equal(out, 32, 1);
}

__global__ void shuffle_in_branch(int* out, bool fixed) {
  const unsigned inside = __ballot_sync(~0U, threadIdx.x < 20);
  int value = 1;
  // expect: warp-mask "never arrive" "lanes 20-31"
  if (threadIdx.x < 20) value = __shfl_sync(fixed ? inside : ~0U, value, 0);
  __syncthreads();
  out[threadIdx.x] = value;
}
CASE(full_mask_in_a_branch) {
  int* out = allocate<int>(32);
  shuffle_in_branch<<<1, 32>>>(out, fixed);
  return all_equal(out, 32, 1);
}

__global__ void vote_in_loop(int* out, int n, bool fixed) {
  int votes = 0;
  // expect: warp-mask
  for (int i = threadIdx.x; i < (fixed ? 64 : n); i += 32) votes += __popc(__ballot_sync(~0U, i < n));
  out[threadIdx.x] = __shfl_sync(~0U, votes, 0);
}
CASE(vote_in_a_loop_of_uneven_length) {
  int* out = allocate<int>(32);
  vote_in_loop<<<1, 32>>>(out, 45, fixed);
  return all_equal(out, 32, 45);
}

__global__ void sync_first_group(int shift) {
  // expect: warp-mask "own member mask"
  __syncwarp(0xFFU << (threadIdx.x / 8 * shift));
}
CASE(mask_of_the_first_group_in_every_group) {
  sync_first_group<<<1, 32>>>(fixed ? 8 : 0);
  return ran();
}

__global__ void shuffle_from_both_sides(int* out) {
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = __shfl_sync(~0U, 3, 1);
  } else {
    out[threadIdx.x] = __shfl_sync(~0U, 4, 0) + 1;
  }
}
CASE(lanes_may_meet_at_different_shuffles) {
  int* out = allocate<int>(32);
  shuffle_from_both_sides<<<1, 32>>>(out);
  return all_equal(out, 32, 4);
}

__global__ void wait_for_flag(volatile int* flags, int raised) {
  if (blockIdx.x == 1) flags[raised] = 1;
  // expect: deadlock "nothing is left that could end their wait"
  while (flags[0] == 0) {
  }
}
CASE(spin_on_a_flag_that_nobody_raises) {
  wait_for_flag<<<2, 1>>>(filled(2, 0), fixed ? 0 : 1);
  return ran();
}

__global__ void hold_lock_at_barrier(int* lock, bool fixed) {
  // expect: deadlock "1 thread waiting at a barrier" "1 thread looping"
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  if (fixed) atomicExch(lock, 0);
  // related: waiting at a barrier
  __syncthreads();
}
CASE(lock_held_across_a_barrier) {
  hold_lock_at_barrier<<<1, 2>>>(filled(1, 0), fixed);
  return ran();
}

__global__ void meet_as_grid(int* arrived) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  // expect: deadlock "the rest cannot start"
  while (threadIdx.x == 0 && *static_cast<volatile int*>(arrived) < gridDim.x) {
  }
}
CASE(grid_barrier_with_more_blocks_than_fit) {
  meet_as_grid<<<fixed ? 4 : 100000, 1024>>>(filled(1, 0));
  return ran();
}

__global__ void count_to(volatile long long* out, const volatile long long* end) {
  // expect: deadlock "time ran out" "looping"
  for (long long i = 0; i != *end; i += 2) *out = i;
}
// options: --timeout 0.5
CASE(endless_loop) {
  count_to<<<1, 1>>>(allocate<long long>(1), filled(1, fixed ? 10LL : 11LL));
  return ran();
}

// options: --leak-check
CASE(leak) {
  void* memory = nullptr;
  // expect: leak "1,000"
  cudaMalloc(&memory, 1000);
  return !fixed || cudaFree(memory) == cudaSuccess;
}

__global__ void take_mean(const float* sum, float count, float* out) {
  // expect: non-finite "a NaN"
  const float mean = *sum / count;
  *out = mean * 2;
}
// options: --nan-check
CASE(first_nan) {
  float* out = allocate<float>(1);
  take_mean<<<1, 1>>>(filled(1, 0.0F), fixed ? 1 : 0, out);
  return all_equal(out, 1, 0.0F);
}

// expect: non-finite "an infinity"
__global__ void square(double* value) { *value *= *value; }
// options: --nan-check
CASE(first_infinity) {
  double* value = filled(1, fixed ? 1 : 1e200);
  square<<<1, 1>>>(value);
  return all_equal(value, 1, 1.0);
}

__global__ void weigh_with_mask(float* values) {
  const float x = values[threadIdx.x];
  values[threadIdx.x] = fmaxf(x, -INFINITY) + expf(x - INFINITY) + logf(x);
}
// options: --nan-check
CASE(infinities_that_the_program_wrote_are_not_reported) {
  float* values = filled(4, 1.0F);
  weigh_with_mask<<<1, 4>>>(values);
  return all_equal(values, 4, 1.0F);
}
