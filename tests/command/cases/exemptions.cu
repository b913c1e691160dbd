// One case for each name in src/detect/race/exemptions.hpp. The twin is a correct program that needs the
// exemption, and the faulty form is a real race beside it that must still be found.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include <mma.h>

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>

#include "case.cuh"

__global__ void poll_global_flag(int* flag, bool fixed) {
  volatile int* word = flag;
  if (blockIdx.x == 0 && fixed) *word = 1;
  // related: conflicting access
  if (blockIdx.x == 0 && !fixed) asm volatile("st.u32 [%0], 1;" ::"l"(flag) : "memory");
  // expect: data-race "only one of the two is atomic"
  while (blockIdx.x == 1 && *word == 0) {
  }
}
CASE(volatile_global) {
  int* flag = filled(1, 0);
  poll_global_flag<<<2, 1>>>(flag, fixed);
  return all_equal(flag, 1, 1);
}

__global__ void signal_between_warps(int* out, bool fixed) {
  __shared__ int value;
  __shared__ volatile int is_ready;
  if (threadIdx.x == 0) is_ready = value = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    value = 9;
    if (fixed) __threadfence_block();
    is_ready = 1;
  } else if (threadIdx.x == 0) {
    while (is_ready == 0) {
    }
    __threadfence_block();
    // expect: data-race "`value`"
    *out = value;
  }
}
CASE(volatile_shared_flag) {
  int* out = allocate<int>(1);
  signal_between_warps<<<1, 64>>>(out, fixed);
  return all_equal(out, 1, 9);
}

// The first block sets the low half of a word, and the second waits for it by reading the whole word.
__global__ void poll_wider_word(unsigned* word, bool fixed) {
  auto* half = reinterpret_cast<unsigned short*>(word);
  if (blockIdx.x == 0 && fixed) asm volatile("st.relaxed.gpu.u16 [%0], 1;" ::"l"(half) : "memory");
  // related: conflicting access
  if (blockIdx.x == 0 && !fixed) *half = 1;
  // expect: data-race "only one of the two is atomic"
  while (blockIdx.x == 1 && atomicAdd(word, 0) == 0) {
  }
}
CASE(mixed_size_atomics) {
  unsigned* word = filled(1, 0U);
  poll_wider_word<<<2, 1>>>(word, fixed);
  return all_equal(word, 1, 1U);
}

__global__ void add_under_block_lock(int* lock, int* totals, bool fixed) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
  }
  __syncthreads();
  // expect: data-race
  ++totals[threadIdx.x];
  __threadfence();
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) atomicExch(lock, 0);
}
CASE(fence_through_barrier) {
  int* totals = filled(64, 0);
  add_under_block_lock<<<3, 64>>>(filled(1, 0), totals, fixed);
  return all_equal(totals, 64, 3);
}

__global__ void fill_and_leave(int* out, bool fixed) {
  __shared__ int tile[64];
  // related: conflicting access
  tile[threadIdx.x] = 1;
  if (threadIdx.x >= 16) return;
  if (fixed) __syncthreads();
  // expect: data-race "`tile`"
  out[threadIdx.x] = tile[16 + threadIdx.x] + tile[32 + threadIdx.x];
}
// options: --check race
CASE(exited_threads) {
  int* out = allocate<int>(16);
  fill_and_leave<<<1, 64>>>(out, fixed);
  return all_equal(out, 16, 2);
}

// The first warp fills the tile. It may load it as a matrix straight away, but the second warp may not.
__global__ void copy_through_fragment(float* out, int loading_warp) {
  namespace wmma = nvcuda::wmma;
  __shared__ alignas(32) float tile[256];
  // expect: data-race "`tile`"
  for (int at = threadIdx.x; threadIdx.x < 32 && at < 256; at += 32) tile[at] = 2;
  if (threadIdx.x / 32 != loading_warp) return;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> fragment;
  wmma::load_matrix_sync(fragment, tile, 16, wmma::mem_row_major);
  wmma::store_matrix_sync(out, fragment, 16, wmma::mem_row_major);
}
CASE(matrix_move_orders_warp) {
  float* out = allocate<float>(256);
  copy_through_fragment<<<1, 64>>>(out, fixed ? 0 : 1);
  return all_equal(out, 256, 2.0F);
}

// The first block may reset the counter once it has seen every update, with no fence.
__global__ void count_and_reset(unsigned* counter, bool fixed) {
  // related: conflicting access
  atomicAdd(counter, 1);
  if (blockIdx.x != 0) return;
  while (fixed && *static_cast<volatile unsigned*>(counter) != gridDim.x) {
  }
  // expect: data-race "only one of the two is atomic"
  asm volatile("st.u32 [%0], 0;" ::"l"(counter) : "memory");
}
CASE(observed_atomic_write) {
  unsigned* counter = filled(1, 0U);
  count_and_reset<<<5, 1>>>(counter, fixed);
  return all_equal(counter, 1, 0U);
}

// The load is written as nvcc writes it when it widens one, since whether it does so varies with the version.
__global__ void read_three_of_four(int* data, int* out, int written) {
  // expect: data-race
  if (threadIdx.x == 0) data[written] = 1;
  if (threadIdx.x != 32) return;
  int4 four;
  asm volatile(".pragma \"used_bytes_mask 4095\"; ld.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w)
               : "l"(data));
  *out = four.x + four.y + four.z;
}
CASE(widened_load) {
  int* out = allocate<int>(1);
  read_three_of_four<<<1, 64>>>(filled(4, 1), out, fixed ? 3 : 2);
  return all_equal(out, 1, 3);
}

// The load is written as nvcc writes it when it hoists one.
__global__ void read_in_some_threads(int* out, unsigned readers) {
  __shared__ int held;
  // expect: data-race "`held`"
  if (threadIdx.x == 0) held = 3;
  asm volatile(
      "{ .reg .pred skips; .reg .b32 loaded; setp.ge.u32 skips, %2, %3; ld.shared.u32 loaded, [%1];"
      "selp.b32 %0, 3, loaded, skips; }"
      : "=r"(out[threadIdx.x])
      : "l"(__cvta_generic_to_shared(&held)), "r"(threadIdx.x), "r"(readers)
      : "memory");
}
CASE(hoisted_load) {
  int* out = allocate<int>(64);
  read_in_some_threads<<<1, 64>>>(out, fixed ? 1 : 2);
  return all_equal(out, 64, 3);
}

__global__ void shift_down(int* data, volatile int* has_read, bool fixed) {
  // related: conflicting access
  const int value = data[(blockIdx.x + 1) * 32 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) has_read[blockIdx.x] = 1;
  while (blockIdx.x > 0 && has_read[fixed ? blockIdx.x - 1 : blockIdx.x] == 0) {
  }
  // expect: data-race
  data[blockIdx.x * 32 + threadIdx.x] = value;
}
CASE(overwrite_after_flag) {
  int* data = filled(128, 1);
  shift_down<<<3, 32>>>(data, filled(3, 0), fixed);
  return all_equal(data, 128, 1);
}

__global__ void rewrite_in_place(int* data, volatile int* is_done, int* out, int value) {
  // expect: data-race
  out[blockIdx.x] = __ldg(data + 1 - blockIdx.x);
  __syncthreads();
  is_done[blockIdx.x] = 1;
  data[blockIdx.x] = value;
}
CASE(unchanged_after_flag) {
  int* out = allocate<int>(2);
  rewrite_in_place<<<2, 1>>>(filled(2, 1), filled(2, 0), out, fixed ? 1 : 2);
  return all_equal(out, 2, 1);
}

__global__ void multiply_atomically(unsigned* product, unsigned* out, bool fixed) {
  unsigned seen = *product;
  for (unsigned guess = ~seen; guess != seen;) {
    guess = seen;
    // related: conflicting access
    seen = atomicCAS(product, guess, guess * 3);
  }
  if (fixed) __syncthreads();
  // expect: data-race
  if (threadIdx.x == 0) *out = *product;
}
CASE(guess_before_swap) {
  unsigned* out = filled(1, 0U);
  multiply_atomically<<<1, 64>>>(filled(1, 1U), out, fixed);
  return all_equal(out, 1, 2038349057U);
}

// A tile of two warps passes its partial sums through reserved memory. The program's own array is still
// checked.
__global__ void sum_in_wide_tiles(int* out, bool fixed) {
  namespace cg = cooperative_groups;
  __shared__ int sums[2];
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  int sum = 0;
  for (int round = 0; round < 3; ++round) sum += cg::reduce(tile, 1, cg::plus<int>()) + tile.shfl(1, 40);
  // related: conflicting access
  if (tile.thread_rank() == 0) sums[tile.meta_group_rank()] = sum;
  if (fixed) __syncthreads();
  // expect: data-race "`sums`"
  if (threadIdx.x == 0) *out = sums[1];
}
CASE(reserved_shared_memory) {
  int* out = allocate<int>(1);
  sum_in_wide_tiles<<<1, 128>>>(out, fixed);
  return all_equal(out, 1, 195);
}

__global__ void raise_flag(int* flag, bool fixed) {
  // expect: data-race
  // warning: data-race "several threads store the same value"
  // twin warning: data-race "several threads store the same value"
  *flag = fixed ? 1 : 1 + blockIdx.x;
}
CASE(same_value_stores) {
  int* flag = filled(1, 0);
  raise_flag<<<4, 64>>>(flag, fixed);
  return all_equal(flag, 1, 1);
}

// Odd threads throw their values into a spare slot.
__global__ void keep_even(int* out, int slots_read) {
  __shared__ int slots[33];
  // expect: data-race "`slots`"
  slots[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : 32] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < slots_read) out[threadIdx.x] = slots[threadIdx.x] % 2;
}
CASE(unread_shared_stores) {
  int* out = allocate<int>(33);
  keep_even<<<1, 64>>>(out, fixed ? 32 : 33);
  return all_equal(out, 32, 0);
}

__global__ void scatter_even(int* slots) {
  // expect: data-race "index 32 "
  slots[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : 32] = threadIdx.x % 2 * threadIdx.x;
}
CASE(unread_global_stores) {
  int* slots = allocate<int>(33);
  scatter_even<<<1, 64>>>(slots);
  return all_equal(slots, fixed ? 32 : 33, 0);
}

__global__ void count_in_byte(unsigned char* bytes, int plain) {
  const cuda::atomic_ref<unsigned char, cuda::thread_scope_device> count(bytes[0]);
  // expect: data-race "only one of the two is atomic"
  if (threadIdx.x == 32) bytes[plain] = 64;
  count.fetch_add(1, cuda::memory_order_relaxed);
  if (count.load(cuda::memory_order_relaxed) == 0) bytes[3] = 0;
}
CASE(neighbours_of_narrow_atomic) {
  auto* bytes = filled<unsigned char>(4, 0);
  count_in_byte<<<1, 64>>>(bytes, fixed ? 1 : 0);
  return all_equal<unsigned char>(bytes, 2, 64);
}

// As the Python package does for a tile language's launches.
void label_as_replicating() {
  reinterpret_cast<void (*)(const char*)>(dlsym(RTLD_DEFAULT, "warpcheck_label_launches"))(
      R"([["array", "block", [], true, false], [], {}])");
}

__global__ void bump_by_owner(int* count) {
  int next = 0;
  asm volatile("ld.global.b32 %0, [%1];" : "=r"(next) : "l"(count));
  asm volatile("{ .reg .pred p; setp.eq.b32 p, %2, 0; @p st.global.b32 [%0], %1; }" ::"l"(count),
               "r"(next + 1), "r"(threadIdx.x));
}
__global__ void bump_and_spread(int* count, int* out) {
  const int next = *count + 1;
  out[threadIdx.x] = next;
  // expect: data-race "argument 1"
  if (threadIdx.x == 63) *count = next;
}
CASE(discarded_replica) {
  int* count = filled(1, 0);
  label_as_replicating();
  fixed ? bump_by_owner<<<1, 64>>>(count) : bump_and_spread<<<1, 64>>>(count, filled(64, 0));
  return all_equal(count, 1, 1);
}

__global__ void share_replicas(int* out, bool fixed) {
  __shared__ int halves[2];
  halves[threadIdx.x / 32] = 7;
  if (fixed) __syncthreads();
  // expect: data-race "halves"
  out[threadIdx.x] = halves[threadIdx.x % 2];
}
CASE(replicated_store) {
  int* out = filled(64, 0);
  label_as_replicating();
  share_replicas<<<1, 64>>>(out, fixed);
  return all_equal(out, 64, 7);
}

__global__ void keep_and_overwrite(int* row, int* out) {
  out[threadIdx.x] = row[1];
  // expect: data-race "argument 1"
  if (threadIdx.x == 1) row[1] = 7;
}
CASE(overwrite_within_warp) {
  int* out = filled(64, 0);
  label_as_replicating();
  keep_and_overwrite<<<1, fixed ? 32 : 64>>>(filled(2, 3), out);
  return all_equal(out, 32, 3);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

__global__ void wait_for_order(const volatile int* flag, const int* data, int* out) {
  while (*flag == 0) {
  }
  *out = *data;
}
CASE(copy_to_polled_flag) {
  int* words = filled(2, 0);
  int* out = filled(1, 1);
  const int order[]{1, 0};
  wait_for_order<<<1, 1, 0, new_stream()>>>(words, words + 1, out);
  // expect: stream-race "cudaMemcpyAsync" "kernel wait_for_order"
  cudaMemcpyAsync(words, order, (fixed ? 1 : 2) * sizeof(int), cudaMemcpyHostToDevice, new_stream());
  return all_equal(out, 1, 0);
}

__global__ void produce(int* data, int* flag) {
  *data = 7;
  __threadfence();
  atomicExch(flag, 1);
}
__global__ void consume(const int* data, int* flag, int* out, bool fixed) {
  while (fixed && atomicAdd(flag, 0) == 0) {
  }
  __threadfence();
  // expect: stream-race "kernel produce"
  *out = *data;
}
CASE(communicating_kernels) {
  int* data = filled(1, 0);
  int* flag = filled(1, 0);
  int* out = filled(1, 0);
  produce<<<1, 1, 0, new_stream()>>>(data, flag);
  consume<<<1, 1, 0, new_stream()>>>(data, flag, out, fixed);
  return all_equal(out, 1, 7);
}

__global__ void store_seven(int* data) { *data = 7; }
void tell_nobody(void* /*unused*/) {}
void tell_host(void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }
CASE(signalling_host_function) {
  int* data = filled(1, 0);
  int* out = filled(1, 0);
  std::atomic<bool> flag = false;
  const cudaStream_t stream = new_stream();
  store_seven<<<1, 1, 0, stream>>>(data);
  cudaLaunchHostFunc(stream, fixed ? tell_host : tell_nobody, &flag);
  do {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  } while (fixed && !flag);
  // expect: stream-race "kernel store_seven"
  cudaMemcpyAsync(out, data, sizeof(int), cudaMemcpyDeviceToDevice, new_stream());
  return all_equal(out, 1, 7);
}

__global__ void publish_to_host(int* data, volatile int* flag) {
  *data = 7;
  __threadfence_system();
  *flag = 1;
}
CASE(host_access_to_flag) {
  int* words = nullptr;
  cudaMallocHost(&words, 2 * sizeof(int));
  volatile int* flag = words + 1;
  *flag = 0;
  publish_to_host<<<1, 1>>>(words, flag);
  while (fixed && *flag == 0) {
  }
  // expect: stream-race "the host reads memory that kernel publish_to_host writes"
  return *words == 7;
}

CASE(host_string_scan) {
  char* text = nullptr;
  cudaMallocHost(&text, 16);
  std::copy_n("seven", 6, text);
  cudaMemsetAsync(text + 8, 0, 8);
  // expect: stream-race "the host reads memory that cudaMemsetAsync writes"
  return std::strlen(text + (fixed ? 0 : 8)) == 5;
}
