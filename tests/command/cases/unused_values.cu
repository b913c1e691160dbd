// Racy values are accepted only for as long as nothing uses them.
// builds: optimised
#include "case.cuh"

constexpr int kSpare = 32;

__device__ void keep_even(int* slots) {
  // expect: data-race "index 32 "
  slots[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : kSpare] = threadIdx.x % 2 * threadIdx.x;
}
__global__ void scatter(int* slots) { keep_even(slots); }
__global__ void gather(const int* slots, int* out) { out[threadIdx.x] = slots[threadIdx.x] * 0x100 > 0xFFFF; }

CASE(spare_slot_read_by_a_later_kernel) {
  int* slots = allocate<int>(kSpare + 1);
  int* out = allocate<int>(kSpare + 1);
  for (int turn = 0; turn < 3; ++turn) scatter<<<1, 64>>>(slots);
  gather<<<1, fixed ? kSpare : kSpare + 1>>>(slots, out);
  return all_equal(out, kSpare, 0);
}

__global__ void scatter_and_gather(int* slots, int* out, unsigned count) {
  // expect: data-race "index 32 "
  slots[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : kSpare] = threadIdx.x % 2 * threadIdx.x;
  __syncthreads();
  if (threadIdx.x < count) out[threadIdx.x] = slots[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) slots[kSpare] = 0;
}
CASE(spare_slot_read_before_it_is_replaced) {
  int* slots = allocate<int>(kSpare + 1);
  scatter_and_gather<<<1, 64>>>(slots, allocate<int>(kSpare + 1), fixed ? kSpare : kSpare + 1);
  return all_equal(slots, kSpare + 1, 0);
}

__global__ void keep_last(int* last, unsigned mask) {
  // expect: data-race
  last[(blockIdx.x * blockDim.x + threadIdx.x) & mask] = static_cast<int>(blockIdx.x);
}
CASE(spare_slot_filled_before_it_is_copied) {
  int* last = allocate<int>(2);
  keep_last<<<2, 1>>>(last, 0);
  cudaMemset(last + (fixed ? 0 : 1), 0, sizeof(int));
  std::vector<int> copy(1);
  return cudaMemcpy(copy.data(), last, sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess && copy[0] == 0;
}

__global__ void keep_one(int* out) {
  // expect: data-race
  *out = static_cast<int>(threadIdx.x);
}
CASE(program_that_fetches_nothing) {
  const int* other = filled(1, 5);
  keep_one<<<1, 2>>>(allocate<int>(1));
  return !fixed || all_equal(other, 1, 5);
}

__global__ void fold_onto(int* out) {
  // expect: data-race
  out[blockIdx.x / 2] = static_cast<int>(blockIdx.x);
}
CASE(too_much_to_be_spare) {
  fold_onto<<<fixed ? 2048 : 2050, 1>>>(allocate<int>(2048));
  return all_equal(filled(1, 5), 1, 5);
}

CASE(spare_slots_of_many_freed_allocations) {
  bool is_right = true;
  for (int turn = 0; turn < 1100; ++turn) {
    int* slots = allocate<int>(kSpare + 1);
    scatter<<<1, 64>>>(slots);
    is_right = is_right && all_equal(slots, kSpare, 0);
    cudaFree(slots);
  }
  return is_right;
}

__device__ float held;
__global__ void scale_in_some_threads(float* out, const float* in, unsigned readers) {
  const bool is_reader = threadIdx.x < readers;
  // expect: data-race "`held`"
  if (threadIdx.x == 0) held = *in;
  out[threadIdx.x] = is_reader ? held * 2 + 1 : 3;
}
CASE(global_load_with_arithmetic_before_its_select) {
  auto* out = allocate<float>(64);
  scale_in_some_threads<<<1, 64>>>(out, filled(1, 1.F), fixed ? 1 : 2);
  return all_equal(out, 64, 3.F);
}

__global__ void sum_in_halves(int* out, unsigned half, unsigned extra) {
  __shared__ int sums[128];
  int sum = sums[threadIdx.x] = sums[threadIdx.x + 64] = 1;
  __syncthreads();
#pragma unroll 1
  for (; half > 0; half /= 2) {
    const bool adds = threadIdx.x < half + extra;
    // expect: data-race "`sums`"
    const int other = sums[threadIdx.x + half];
    sum = adds ? sum + other : sum;
    if (adds) sums[threadIdx.x] = sum;
    __syncthreads();
  }
  out[threadIdx.x] = sums[0];
}
CASE(reduction_whose_idle_threads_load_too) {
  int* out = allocate<int>(64);
  sum_in_halves<<<1, 64>>>(out, 32, fixed ? 0 : 1);
  return all_equal(out, 64, 64);
}

// Threads past the end load the last element, which its own thread changes.
__global__ void halve_in_place(float* data, int count, int slack) {
  constexpr int kUnrolled = 4;
  float loaded[kUnrolled];
  for (int step = 0; step < kUnrolled; ++step)
    // expect: data-race "index 99 "
    loaded[step] = data[min(count - 1, static_cast<int>(threadIdx.x + step * blockDim.x))];
  for (int step = 0; step < kUnrolled; ++step) {
    const int index = static_cast<int>(threadIdx.x + step * blockDim.x);
    if (index < count + slack) data[index] = loaded[step] / static_cast<float>(count - 98);
  }
}
CASE(clamped_loads_that_a_branch_passes_over) {
  float* data = filled(128, 6.F);
  halve_in_place<<<1, 32>>>(data, 100, fixed ? 0 : 1);
  return all_equal(data, 100, 3.F);
}
