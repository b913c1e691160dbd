// Undefined values that are parked in global memory, output that nothing wrote, and division by zero.
#include "case.cuh"

__global__ void double_rows(const float* in, int rows, float* scratch) {
  __shared__ float tile[32];
  if (threadIdx.x < rows) tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  // related: first read
  const float value = tile[31 - threadIdx.x];
  // expect: uninitialized "`tile`" "reaches the host" "bytes 80-83 of a 128-byte allocation"
  scratch[31 - threadIdx.x] = 2 * value;
}
__global__ void add_one(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x] + 1; }
CASE(padding_row_reaches_the_host) {
  const int used = fixed ? 20 : 21;
  float* scratch = allocate<float>(32);
  float* out = allocate<float>(32);
  double_rows<<<1, 32>>>(filled(20, 2.0F), 20, scratch);
  add_one<<<1, 32>>>(scratch, out);
  cudaMemcpy(scratch, out, 32 * sizeof(float), cudaMemcpyDeviceToDevice);
  // related: copied to the host
  return all_equal(scratch, used, 5.0F);
}

__device__ int parked[32];
// related: stored
__global__ void park(const int* in) { parked[threadIdx.x] = in[threadIdx.x] + 1; }
// expect: uninitialized "decides an address"
__global__ void look_up(const int* table, int* out) { out[threadIdx.x] = table[parked[threadIdx.x]]; }
CASE(parked_in_a_variable_and_then_used) {
  int* in = allocate<int>(32);
  int* out = allocate<int>(32);
  cudaMemset(in, 0, 9 * sizeof(int));
  park<<<1, 32>>>(in);
  look_up<<<1, fixed ? 9 : 10>>>(filled(2, 7), out);
  return all_equal(out, 9, 7);
}

// expect: uninitialized "memory that the host can read"
__global__ void triple(const int* in, int* out) { *out = *in * 3; }
CASE(stored_in_managed_memory) {
  int* out = nullptr;
  cudaMallocManaged(&out, sizeof(int));
  triple<<<1, 1>>>(fixed ? filled(1, 2) : allocate<int>(1), out);
  return cudaDeviceSynchronize() == cudaSuccess && *out == 6;
}

struct alignas(16) Tagged {
  char tag;
  double value;
};
__global__ void make_tagged(Tagged* items, const double* values) {
  items[threadIdx.x].tag = 1;
  items[threadIdx.x].value = values[threadIdx.x] * 2;
}
__global__ void copy_words(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
CASE(padding_beside_a_value_that_was_replaced) {
  auto* items = allocate<Tagged>(4);
  auto* copies = allocate<Tagged>(4);
  make_tagged<<<1, 4>>>(items, allocate<double>(4));
  make_tagged<<<1, 4>>>(items, filled(4, 1.0));
  copy_words<<<1, 16>>>(reinterpret_cast<int*>(items), reinterpret_cast<int*>(copies));
  return download(items, 4)[3].value == 2 && download(copies, 4)[3].value == 2;
}

__global__ void mark_odd(unsigned* words, bool clears_even) {
  const unsigned bit = 1U << threadIdx.x % 32;
  if (threadIdx.x % 2 != 0) {
    atomicOr(words + threadIdx.x / 32, bit);
  } else if (clears_even) {
    atomicAnd(words + threadIdx.x / 32, ~bit);
  }
}
__global__ void count_marks(const unsigned* words, int n, int* count) {
  const int used = min(32, n - 32 * static_cast<int>(threadIdx.x));
  const unsigned marks = words[threadIdx.x] & ~0U >> (32 - used);
  unsigned sum = 0;
  for (int bit = 0; bit < 32; ++bit) sum += marks >> bit & 1;
  // expect: uninitialized "goes into an atomic"
  atomicAdd(count, static_cast<int>(sum));
}
CASE(mask_built_bit_by_bit) {
  auto* words = allocate<unsigned>(2);
  int* count = filled(1, 0);
  mark_odd<<<1, 44>>>(words, fixed);
  count_marks<<<1, 2>>>(words, 44, count);
  return all_equal(count, 1, 22) && download(words, 2)[0] == 0xAAAAAAAA;
}

// expect: uninitialized "reaches the host"
__global__ void raise_flag(unsigned* flags) { atomicOr(flags, 1); }
CASE(flags_never_cleared) {
  auto* flags = fixed ? filled(1, 0U) : allocate<unsigned>(1);
  raise_flag<<<1, 1>>>(flags);
  return all_equal(flags, 1, 1U);
}

__global__ void visit(unsigned* visited, volatile int* firsts) {
  // expect: uninitialized "decides a branch"
  if ((atomicOr(visited, 1U << threadIdx.x) >> threadIdx.x & 1) == 0) firsts[threadIdx.x] = 1;
}
CASE(visited_set_never_cleared) {
  int* firsts = filled(32, 0);
  visit<<<1, 32>>>(fixed ? filled(1, 0U) : allocate<unsigned>(1), firsts);
  return all_equal(firsts, 32, 1);
}

__global__ void write_ones(float* out, int n) {
  if (const unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] = 1;
}
// advice: "check that the grid covers the output; if the gap is meant,"
CASE(grid_rounded_down) {
  float* out = allocate<float>(65);
  write_ones<<<fixed ? 3 : 2, 32>>>(out, 65);
  float last = 0;
  // warning: uninitialized "nothing has written" "element 64 of a 260-byte allocation" "write_ones"
  cudaMemcpy(&last, out + 64, sizeof last, cudaMemcpyDeviceToHost);
  return last == 1;
}

__global__ void tag_items(Tagged* items) { items[threadIdx.x].tag = 1; }
CASE(structs_left_out) {
  auto* items = allocate<Tagged>(8);
  tag_items<<<1, fixed ? 8 : 5>>>(items);
  // warning: uninitialized "elements 5-7" "elements of 16 bytes"
  return download(items, 8)[7].tag == 1;
}

__global__ void pass_on_tile(int* out, int rows) {
  __shared__ int tile[32];
  if (threadIdx.x < rows) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}
CASE(unset_rows_copied_out) {
  int* out = allocate<int>(32);
  pass_on_tile<<<1, 32>>>(out, fixed ? 32 : 24);
  // warning: uninitialized "copies of uninitialised memory" "elements 0-7"
  return all_equal(out, 32, 1);
}

struct Summary {
  int count;
  char message[256];
};
__global__ void summarise(Summary* summary) { summary->count = 3; }
CASE(gaps_that_are_not_missing_output) {
  auto* summary = allocate<Summary>(1);
  summarise<<<1, 1>>>(summary);
  float* rows = allocate<float>(32);
  for (int row = 0; row < 4; ++row) write_ones<<<1, 5>>>(rows + row * 8, 5);
  std::vector<float> packed(20);
  cudaMemcpy2D(packed.data(), 20, rows, 32, 20, 4, cudaMemcpyDeviceToHost);
  return download(summary, 1)[0].count == 3 && packed == std::vector(20, 1.0F);
}

__device__ int never_written[4];
CASE(fresh_memory_is_not_zero_but_variables_are) {
  constexpr size_t kLarge = 100 << 20;
  const auto* large = allocate<unsigned char>(kLarge);
  std::vector<int> variable(4, 1);
  cudaMemcpyFromSymbol(variable.data(), never_written, sizeof never_written);
  return download(allocate<int>(9), 9)[8] != 0 && download(large, 1)[0] != 0 &&
         download(large + kLarge - 1, 1)[0] != 0 && variable == std::vector(4, 0);
}

__global__ void take_means(const int* sums, const int* counts, int* means, bool fixed) {
  // expect: division-by-zero "is stored" "thread (2,0,0)"
  const int mean = sums[threadIdx.x] / counts[threadIdx.x];
  // related: used
  means[threadIdx.x] = fixed && counts[threadIdx.x] == 0 ? 0 : mean;
}
CASE(mean_of_an_empty_row) {
  int* means = allocate<int>(3);
  take_means<<<1, 3>>>(filled(3, 0), upload<int>({1, 2, 0}), means, fixed);
  return all_equal(means, 3, 0);
}

__global__ void find_bucket(const int* table, const unsigned* keys, unsigned buckets, int* out) {
  // expect: division-by-zero "decides an address"
  *out = table[*keys % buckets];
}
CASE(table_with_no_buckets) {
  int* out = allocate<int>(1);
  find_bucket<<<1, 1>>>(filled(4, 6), filled(1, 9U), fixed ? 4 : 0, out);
  return all_equal(out, 1, 6);
}

__global__ void find_parity(unsigned row, unsigned rows_in_band, unsigned* out) {
  // expect: division-by-zero
  *out = row / rows_in_band & 1;
}
CASE(one_bit_of_a_quotient) {
  auto* out = allocate<unsigned>(1);
  find_parity<<<1, 1>>>(9, fixed ? 3 : 0, out);
  return all_equal(out, 1, 1U);
}
