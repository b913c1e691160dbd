// Real races that look like those which are accepted on purpose.
#include "case.cuh"

struct alignas(8) Queue {
  int owner;
  int length;
};

__global__ void join_queue(Queue* queue, int* out, bool fixed) {
  // expect: data-race "only one of the two is atomic"
  const int length = fixed ? atomicAdd(&queue->length, 0) : queue->length;
  atomicCAS(&queue->owner, 0, 1);
  // related: conflicting access
  atomicAdd(&queue->length, 1);
  out[blockIdx.x] = length < 2;
}
CASE(read_beside_a_swap) {
  int* out = allocate<int>(2);
  join_queue<<<2, 1>>>(filled(1, Queue{}), out, fixed);
  return all_equal(out, 2, 1);
}

// The first block's update comes before any thread has shown that the read is a guess.
__global__ void add_two_ways(unsigned* first, unsigned* second) {
  if (blockIdx.x == 0) {
    atomicAdd(first, 1);
    atomicAdd(second, 1);
    return;
  }
  unsigned one = *first;
  unsigned two = *second;
  for (unsigned seen = 0; (seen = atomicCAS(first, one, one + 1)) != one;) one = seen;
  for (unsigned seen = 0; (seen = atomicCAS(second, two, two + 1)) != two;) two = seen;
}
CASE(guesses_loaded_together) {
  unsigned* words = filled(2, 0U);
  add_two_ways<<<4, 1>>>(words, words + 1);
  return all_equal(words, 2, 4U);
}

__global__ void raise_to(int* largest) {
  // expect: data-race "only one of the two is atomic"
  int seen = *largest;
  while (seen < static_cast<int>(blockIdx.x)) seen = atomicCAS(largest, seen, static_cast<int>(blockIdx.x));
}
__global__ void raise_atomically(int* largest) { atomicMax(largest, static_cast<int>(blockIdx.x)); }
// options: --strict
CASE(strict_reports_a_guess) {
  int* largest = filled(1, 0);
  (fixed ? raise_atomically : raise_to)<<<4, 1>>>(largest);
  return all_equal(largest, 1, 3);
}

__global__ void count_through_volatile(int* total, bool fixed) {
  if (fixed) atomicAdd(total, 1);
  // expect: data-race "one atomic step"
  if (!fixed) *static_cast<volatile int*>(total) += 1;
}
CASE(volatile_counter) {
  int* total = filled(1, 0);
  count_through_volatile<<<8, 1>>>(total, fixed);
  return all_equal(total, 1, 8);
}

__global__ void count_in_one_warp(volatile int* total, bool fixed) {
  // expect: data-race "one atomic step"
  if (!fixed || threadIdx.x == 0) *total += 32;
}
CASE(volatile_counter_in_one_warp) {
  int* total = filled(1, 0);
  count_in_one_warp<<<1, 32>>>(total, fixed);
  return all_equal(total, 1, 32);
}

__global__ void announce(volatile unsigned* winner, bool fixed) {
  // expect: data-race "the values differ"
  *winner = fixed ? 1 : 1 + blockIdx.x;
}
CASE(volatile_stores_that_differ) {
  unsigned* winner = filled(1, 0U);
  announce<<<4, 1>>>(winner, fixed);
  return all_equal(winner, 1, 1U);
}

__global__ void take_turns(volatile unsigned* turn, bool fixed) {
  while (fixed && *turn != blockIdx.x) {
  }
  // expect: data-race "one atomic step"
  *turn += 1;
}
CASE(volatile_turns) {
  unsigned* turn = filled(1, 0U);
  take_turns<<<12, 1>>>(turn, fixed);
  return all_equal(turn, 1, 12U);
}

__global__ void add_under_lock(int* lock, volatile int* total, bool fixed) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  // expect: data-race "one atomic step"
  *total += 1;
  if (fixed) __threadfence();
  *static_cast<volatile int*>(lock) = 0;
}
CASE(volatile_data_under_a_lock) {
  int* total = filled(1, 0);
  add_under_lock<<<12, 1>>>(filled(1, 0), total, fixed);
  return all_equal(total, 1, 12);
}

__global__ void watch_counter(int* counter, int* out, bool fixed) {
  // related: conflicting access
  if (threadIdx.x == 0) atomicExch(counter, 1);
  if (threadIdx.x % 32 != 1) return;
  if (threadIdx.x < 96 || fixed) out[threadIdx.x / 32] = *static_cast<volatile int*>(counter) < 2;
  // expect: data-race "only one of the two is atomic"
  if (threadIdx.x >= 96 && !fixed) out[threadIdx.x / 32] = *counter < 2;
}
CASE(plain_read_among_pollers) {
  int* out = allocate<int>(4);
  watch_counter<<<1, 128>>>(filled(1, 0), out, fixed);
  return all_equal(out, 4, 1);
}

// The last block to arrive overwrites what all have read, but one of the many did not fence.
__global__ void read_then_reset(int* value, unsigned* arrived, int* out, bool fixed) {
  // related: conflicting access
  out[blockIdx.x] = *value;
  if (fixed || blockIdx.x != 11) __threadfence();
  if (atomicInc(arrived, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  // expect: data-race
  *value = 0;
}
// options: --threads 1
CASE(one_of_many_readers) {
  int* out = allocate<int>(60);
  read_then_reset<<<60, 1>>>(filled(1, 5), filled(1, 0U), out, fixed);
  return all_equal(out, 60, 5);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  return stream;
}

__global__ void sum_in_last_block(int* parts, unsigned* arrived, int* out) {
  // expect: stream-race "kernel sum_in_last_block"
  parts[blockIdx.x] = 1;
  __threadfence();
  if (atomicInc(arrived, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  *out = parts[0] + parts[1];
}
CASE(kernels_that_share_scratch) {
  int* parts = filled(2, 0);
  unsigned* arrived = filled(1, 0U);
  int* out = filled(2, 0);
  const cudaStream_t stream = new_stream();
  sum_in_last_block<<<2, 1, 0, stream>>>(parts, arrived, out);
  sum_in_last_block<<<2, 1, 0, fixed ? stream : new_stream()>>>(parts, arrived, out + 1);
  return all_equal(out, 2, 2);
}

__global__ void produce(int* data, int* flag, bool fixed) {
  if (fixed) data[threadIdx.x] = 7;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicExch(flag, 1);
  }
  if (!fixed) data[threadIdx.x] = 7;
}
__global__ void consume(const int* data, int* flag, int* out) {
  if (threadIdx.x == 0) {
    while (atomicAdd(flag, 0) == 0) {
    }
    __threadfence();
    *flag = 0;
  }
  __syncthreads();
  // expect: stream-race "kernel produce"
  out[threadIdx.x] = data[threadIdx.x];
}
CASE(flag_raised_before_the_data) {
  int* data = filled(1 << 14, 0);
  int* flag = filled(1, 0);
  int* out = filled(64, 0);
  produce<<<1, 64, 0, new_stream()>>>(data, flag, fixed);
  consume<<<1, 64, 0, new_stream()>>>(data, flag, out);
  return all_equal(out, 64, 7);
}

// An atomic on a short, written as many libraries do.
__global__ void add_to_short(unsigned short* shorts, int index) {
  const auto address = reinterpret_cast<uintptr_t>(shorts + index);
  auto* word = reinterpret_cast<unsigned*>(reinterpret_cast<char*>(shorts + index) - address % 4);
  unsigned guess = 0;
  unsigned seen = 0;
  asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(word));
  do {
    guess = seen;
    // expect: out-of-bounds "across the end"
    seen = atomicCAS(word, guess, guess + (1U << address % 4 * 8));
  } while (seen != guess);
}
CASE(atomic_on_the_last_short) {
  auto* shorts = allocate<unsigned short>(3);
  cudaMemset(shorts + 2, 0, sizeof *shorts);
  add_to_short<<<1, 32>>>(shorts, fixed ? 2 : 3);
  return all_equal<unsigned short>(shorts + 2, 1, 32);
}

__global__ void read_around_poll(int* flag, const int* data, int* out, bool fixed) {
  // expect: stream-race "cudaMemsetAsync"
  const int early = fixed ? 0 : data[64];
  while (*static_cast<volatile int*>(flag) == 0) {
  }
  __threadfence();
  *out = early + data[0];
}
CASE(read_before_the_poll_of_a_copied_flag) {
  int* data = filled(65, 0);
  int* flag = filled(1, 0);
  int* out = filled(1, 0);
  cudaStream_t filler = new_stream();
  cudaMemsetAsync(data, 1, 65 * sizeof(int), filler);
  cudaMemsetAsync(flag, 1, sizeof(int), filler);
  read_around_poll<<<1, 1, 0, new_stream()>>>(flag, data, out, fixed);
  return all_equal(out, 1, 0x01010101);
}
