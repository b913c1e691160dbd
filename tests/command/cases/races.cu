// Data races within one launch.
#include "case.cuh"

__global__ void reverse(int* out, bool fixed) {
  __shared__ int tile[64];
  // related: conflicting access
  tile[threadIdx.x] = threadIdx.x;
  if (fixed) __syncthreads();
  // expect: data-race "shared array `tile`" "no barrier between them"
  out[threadIdx.x] = tile[63 - threadIdx.x] >= 0 ? 1 : 0;
}
// options: --check race
CASE(missing_barrier) {
  int* out = allocate<int>(64);
  reverse<<<1, 64>>>(out, fixed);
  return all_equal(out, 64, 1);
}

__global__ void reuse_tile(int* out, bool fixed) {
  __shared__ int tile[64];
  int sum = 0;
#pragma unroll 1
  for (int round = 0; round < 3; ++round) {
    // expect: data-race
    tile[threadIdx.x] = round;
    __syncthreads();
    // related: conflicting access
    sum += tile[63 - threadIdx.x];
    if (fixed) __syncthreads();
  }
  out[threadIdx.x] = sum;
}
CASE(tile_overwritten_while_read) {
  int* out = allocate<int>(64);
  reuse_tile<<<1, 64>>>(out, fixed);
  return all_equal(out, 64, 3);
}

__global__ void reuse_broadcast(int* out, bool fixed) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 5;
  __syncthreads();
  // related: conflicting access
  out[threadIdx.x] = total;
  if (fixed) __syncwarp();
  // expect: data-race "no __syncwarp"
  if (threadIdx.x == 0) total = 6;
  __syncthreads();
  out[threadIdx.x] += total;
}
CASE(broadcast_overwritten_by_its_own_warp) {
  int* out = allocate<int>(32);
  reuse_broadcast<<<1, 32>>>(out, fixed);
  return all_equal(out, 32, 11);
}

__global__ void scan_in_place(int* out, bool fixed) {
  extern __shared__ int sums[];
  sums[threadIdx.x] = 1;
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    // related: conflicting access
    const int before = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
    if (fixed) __syncthreads();
    // expect: data-race
    sums[threadIdx.x] += before;
  }
  out[threadIdx.x] = sums[threadIdx.x] - threadIdx.x;
}
CASE(scan_in_dynamic_shared_memory) {
  int* out = allocate<int>(96);
  scan_in_place<<<1, 96, 96 * sizeof(int)>>>(out, fixed);
  return all_equal(out, 96, 1);
}

__global__ void lockstep_sum(int* out, bool fixed) {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = 1;
  __syncthreads();
  for (int step = 32; step > 0 && threadIdx.x < 32; step /= 2) {
    // related: conflicting access
    const int sum = sums[threadIdx.x] + sums[threadIdx.x + step];
    if (fixed) __syncwarp();
    // expect: data-race "volatile"
    sums[threadIdx.x] = sum;
    if (fixed) __syncwarp();
  }
  if (threadIdx.x == 0) *out = sums[0];
  __threadfence();
}
CASE(lockstep_reduction_in_a_kernel_with_a_fence) {
  int* out = allocate<int>(1);
  lockstep_sum<<<1, 64>>>(out, fixed);
  return all_equal(out, 1, 64);
}

__global__ void swap_halves(int* data, bool fixed) {
  data[threadIdx.x] = threadIdx.x;
  __syncwarp(fixed ? ~0U : threadIdx.x < 16 ? 0xFFFF : 0xFFFF0000);
  // expect: data-race
  data[32 + threadIdx.x] = data[threadIdx.x ^ 16];
}
CASE(syncwarp_of_the_wrong_lanes) {
  int* data = filled(64, 0);
  swap_halves<<<1, 32>>>(data, fixed);
  return download(data, 64)[32] == 16;
}

__global__ void shuffle_as_barrier(int* data, bool fixed) {
  data[threadIdx.x] = threadIdx.x;
  const int one = __shfl_xor_sync(~0U, 1, 1) * __all_sync(~0U, true);
  if (fixed) __syncwarp();
  // expect: data-race
  data[32 + threadIdx.x] = data[threadIdx.x ^ one];
}
CASE(shuffles_and_votes_order_nothing) {
  int* data = filled(64, 0);
  shuffle_as_barrier<<<1, 32>>>(data, fixed);
  return download(data, 64)[32] == 1;
}

__global__ void relay_in_warp(int* data, bool fixed) {
  if (threadIdx.x == 0) data[0] = 7;
  if (threadIdx.x < 2 && fixed) __syncwarp(0b011);
  if (threadIdx.x > 0) __syncwarp(0b110);
  // expect: data-race
  if (threadIdx.x == 2) data[1] = data[0];
}
CASE(syncwarp_is_transitive) {
  int* data = filled(2, 0);
  relay_in_warp<<<1, 3>>>(data, fixed);
  return all_equal(data, 2, 7);
}

__global__ void syncwarp_across_warps(int* data, bool fixed) {
  data[threadIdx.x] = 1;
  fixed ? __syncthreads() : __syncwarp();
  // expect: data-race "no barrier between them"
  data[64 + threadIdx.x] = data[threadIdx.x ^ 32];
}
CASE(syncwarp_between_warps) {
  int* data = filled(128, 0);
  syncwarp_across_warps<<<1, 64>>>(data, fixed);
  return all_equal(data, 128, 1);
}

__global__ void smooth(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  // related: conflicting access
  const float left = threadIdx.x == 0 && i > 0 ? in[i - 1] : 1;
  __syncthreads();
  // expect: data-race "different blocks" "argument"
  if (i < n) out[i] = left;
}
CASE(stencil_in_place_across_blocks) {
  float* in = filled(200, 1.0F);
  float* out = fixed ? allocate<float>(200) : in;
  smooth<<<4, 64>>>(in, out, 200);
  return all_equal(out, 200, 1.0F);
}

__global__ void normalize_by_first(float* data, const float* first) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  // related: conflicting access
  const float scale = *first;
  __syncthreads();
  // expect: data-race
  data[i] /= scale;
}
CASE(value_read_by_every_block_is_overwritten_by_the_last) {
  float* data = filled(512, 2.0F);
  normalize_by_first<<<8, 64>>>(data, fixed ? filled(1, 2.0F) : data + 511);
  return all_equal(data, 512, 1.0F);
}

__global__ void count_plainly(int* count, bool fixed) {
  if (fixed) atomicAdd(count, 1);
  // expect: data-race
  // warning: data-race "several threads store the same value"
  if (!fixed) ++*count;
}
CASE(lost_update) {
  int* count = filled(1, 0);
  count_plainly<<<3, 40>>>(count, fixed);
  return all_equal(count, 1, 120);
}

__global__ void clear_and_count(int* count, bool fixed) {
  // related: conflicting access
  if (!fixed && blockIdx.x == 0 && threadIdx.x == 0) *count = 0;
  __syncthreads();
  // expect: data-race "different blocks" "only one of the two is atomic"
  atomicAdd(count, 1);
}
CASE(counter_cleared_by_one_block) {
  int* count = filled(1, 0);
  clear_and_count<<<3, 32>>>(count, fixed);
  return all_equal(count, 1, 96);
}

__global__ void histogram(int* out, bool fixed) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  // related: conflicting access
  atomicAdd(&bins[threadIdx.x % 8], 1);
  if (fixed) __syncthreads();
  // expect: data-race "only one of the two is atomic"
  if (threadIdx.x < 8) out[threadIdx.x] = bins[threadIdx.x];
}
CASE(histogram_read_too_soon) {
  int* out = allocate<int>(8);
  histogram<<<1, 128>>>(out, fixed);
  return all_equal(out, 8, 16);
}

__global__ void take_tickets(int* out, bool fixed) {
  __shared__ int next;
  if (threadIdx.x == 0) next = 0;
  __syncthreads();
  // related: conflicting access
  out[1 + atomicAdd(&next, 1)] = 64;
  if (fixed) __syncthreads();
  // expect: data-race
  if (threadIdx.x == 63) out[0] = next;
}
CASE(queue_length_read_too_soon) {
  int* out = allocate<int>(65);
  take_tickets<<<1, 64>>>(out, fixed);
  return all_equal(out, 65, 64);
}

__global__ void count_in_scope(int* count, bool fixed) {
  if (fixed) atomicAdd(count, 1);
  // expect: data-race "block scope, but the threads are in different blocks"
  if (!fixed) atomicAdd_block(count, 1);
}
CASE(atomic_of_block_scope) {
  int* count = filled(1, 0);
  count_in_scope<<<2, 32>>>(count, fixed);
  return all_equal(count, 1, 64);
}

__global__ void set_bytes(char* bytes, int stride) {
  bytes[threadIdx.x * 2] = 1;
  // expect: data-race
  bytes[threadIdx.x * 2 + stride] = static_cast<char>(stride);
}
CASE(neighbouring_bytes) {
  char* bytes = filled<char>(130, 1);
  set_bytes<<<1, 64>>>(bytes, fixed ? 1 : 2);
  return all_equal<char>(bytes, 130, 1);
}

__global__ void widen(short* halves, int* out, bool fixed) {
  // related: conflicting access
  halves[threadIdx.x] = 1;
  if (fixed) __syncwarp();
  // expect: data-race
  if (threadIdx.x % 2 == 0) out[threadIdx.x / 2] = reinterpret_cast<volatile int*>(halves)[threadIdx.x / 2];
}
CASE(word_read_over_two_lanes_halves) {
  int* out = allocate<int>(16);
  widen<<<1, 32>>>(filled<short>(32, 0), out, fixed);
  return all_equal(out, 16, 0x10001);
}

struct Flags {
  unsigned low : 4;
  unsigned high : 4;
};
__global__ void set_fields(Flags* flags, bool fixed) {
  if (threadIdx.x == 0) flags->low = 1;
  if (fixed) __syncthreads();
  // expect: data-race
  if (threadIdx.x == 32) flags->high = 2;
}
CASE(bit_fields_of_one_word) {
  Flags* flags = filled(1, Flags{});
  set_fields<<<1, 64>>>(flags, fixed);
  return download(flags, 1)[0].high == 2;
}

__global__ void overlap_vectors(float* data, int tail) {
  reinterpret_cast<float4*>(data)[threadIdx.x] = {1, 1, 1, 1};
  // expect: data-race
  if (threadIdx.x == 0) data[tail] = 2;
}
CASE(tail_overlaps_a_vector) {
  float* data = allocate<float>(129);
  overlap_vectors<<<1, 32>>>(data, fixed ? 128 : 127);
  return download(data, 129)[128] == 2;
}

__device__ int largest;
__global__ void keep_largest(bool fixed) {
  const int own = blockIdx.x;
  if (fixed) atomicMax(&largest, own);
  // expect: data-race "`largest`"
  if (!fixed && own > largest) largest = own;
}
CASE(device_variable) {
  keep_largest<<<5, 1>>>(fixed);
  int result = 0;
  cudaMemcpyFromSymbol(&result, largest, sizeof result);
  return result == 4;
}

__global__ void add_under_lock(int* lock, int* total, bool fences_after_taking) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  if (fences_after_taking) __threadfence();
  // expect: data-race
  ++*total;
  __threadfence();
  atomicExch(lock, 0);
}
CASE(lock_with_no_acquire) {
  int* total = filled(1, 0);
  add_under_lock<<<3, 35>>>(filled(1, 0), total, fixed);
  return all_equal(total, 1, 105);
}

__global__ void write_after_unlock(int* lock, int* total, bool fixed) {
  while (atomicExch(lock, 1) != 0) {
  }
  __threadfence();
  if (fixed) *total = blockIdx.x;
  __threadfence();
  atomicExch(lock, 0);
  // expect: data-race
  if (!fixed) *total = blockIdx.x;
}
CASE(write_after_unlocking) {
  int* total = filled(1, 0);
  write_after_unlock<<<4, 1>>>(filled(1, 0), total, fixed);
  return download(total, 1)[0] < 4;
}

__global__ void meet_as_grid(int* data, int* arrived, int* out, bool fixed) {
  // related: conflicting access
  data[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) {
    fixed ? __threadfence() : __threadfence_block();
    atomicAdd(arrived, 1);
    while (*static_cast<volatile int*>(arrived) < gridDim.x) {
    }
    __threadfence();
  }
  __syncthreads();
  // expect: data-race "block scope"
  out[blockIdx.x * blockDim.x + threadIdx.x] = data[(blockIdx.x + 1) % gridDim.x * blockDim.x + threadIdx.x];
}
CASE(grid_barrier_with_a_block_fence) {
  int* out = allocate<int>(256);
  meet_as_grid<<<4, 64>>>(filled(256, 0), filled(1, 0), out, fixed);
  return all_equal(out, 256, 1);
}

__global__ void sum_in_last_block(volatile int* parts, unsigned* arrived, int* out, bool fixed) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = 1;
    __threadfence();
    is_last = atomicInc(arrived, gridDim.x) == gridDim.x - 1;
  }
  if (fixed) __syncthreads();
  // expect: data-race "`is_last`"
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(out, parts[threadIdx.x]);
}
CASE(last_block_through_volatile_data) {
  int* out = filled(1, 0);
  sum_in_last_block<<<5, 32>>>(filled(5, 0), filled(1, 0U), out, fixed);
  return all_equal(out, 1, 5);
}

__global__ void pass_volatile(volatile int* word, bool is_atomic) {
  if (blockIdx.x == 0 && is_atomic) atomicExch(const_cast<int*>(word), 1);
  if (blockIdx.x == 0 && !is_atomic) *word = 1;
  if (blockIdx.x == 0) return;
  // expect: data-race "volatile"
  while ((is_atomic ? atomicAdd(const_cast<int*>(word), 0) : *word) == 0) {
  }
}
// options: --strict-volatile
CASE(strict_volatile) {
  pass_volatile<<<2, 1>>>(filled(1, 0), fixed);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void produce_and_consume(int* out, bool fixed) {
  __shared__ int slots[32];
  if (threadIdx.x < 32) {
    if (!fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
    // related: conflicting access
    slots[threadIdx.x] = 3;
    if (fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    // expect: data-race
    out[threadIdx.x - 32] = slots[threadIdx.x - 32];
  }
}
CASE(producer_arrives_before_writing) {
  int* out = allocate<int>(32);
  produce_and_consume<<<1, 64>>>(out, fixed);
  return all_equal(out, 32, 3);
}

__global__ void meet_in_pairs(int* data, int distance) {
  data[threadIdx.x] = 1;
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
  // expect: data-race
  data[128 + threadIdx.x] = data[threadIdx.x ^ distance];
}
CASE(named_barrier_of_other_warps) {
  int* data = filled(256, 0);
  meet_in_pairs<<<1, 128>>>(data, fixed ? 32 : 64);
  return all_equal(data, 256, 1);
}

__global__ void relax(const float* in, float* out) {
  const int i = 2 + threadIdx.x;
  float sum = in[i - 1];
  sum += in[i + 2];
  sum *= in[i + 1];
  // expect: data-race
  out[i] = sum / 2;
}
CASE(races_on_one_object_are_one_finding) {
  float* in = filled(36, 1.0F);
  float* out = fixed ? filled(36, 1.0F) : in;
  relax<<<1, 3>>>(in, out);
  return all_equal(out, 36, 1.0F);
}

__global__ void two_phases(int* data, int first, int last) {
  if (first == 0) data[blockIdx.x] = 1;
  // expect: data-race
  if (last == 1) data[2 + blockIdx.x] = data[1 - blockIdx.x];
}
CASE(launch_boundary) {
  int* data = filled(4, 0);
  two_phases<<<2, 1>>>(data, 0, fixed ? 0 : 1);
  two_phases<<<2, 1>>>(data, 1, 1);
  return all_equal(data, 4, 1);
}

// There are more reads than a launch may leave unchecked.
__global__ void read_often(int* table, int* out, int rounds, bool fixed) {
  int sum = 0;
  // related: conflicting access
  if (blockIdx.x == 0) sum = table[9000];
  for (int round = 0; round < rounds; ++round) sum += table[(threadIdx.x * threadIdx.x + round) % 8191];
  // expect: data-race
  if (blockIdx.x == 63 && threadIdx.x == 0) table[fixed ? 9001 : 9000] = 1;
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
CASE(input_written_after_many_reads) {
  int* out = allocate<int>(2048);
  read_often<<<64, 32>>>(filled(10000, 0), out, 2000, fixed);
  return all_equal(out, 2048, 0);
}
