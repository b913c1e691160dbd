// Uninitialised values: where they matter, and where they do not.
#include <cuda_fp16.h>

#include "case.cuh"

template <class T>
T* set_if(bool is_set, size_t count, T value) {
  return is_set ? filled(count, value) : allocate<T>(count);
}

// expect: uninitialized "argument 1" "computed into a result"
__global__ void accumulate(float* sums) { sums[threadIdx.x] += 1; }
CASE(accumulator_never_cleared) {
  float* sums = set_if(fixed, 40, 0.0F);
  accumulate<<<1, 40>>>(sums);
  return all_equal(sums, 40, 1.0F);
}

// expect: uninitialized
__global__ void increment(int* counts) { ++counts[threadIdx.x]; }
CASE(memset_of_elements_not_bytes) {
  int* counts = allocate<int>(64);
  cudaMemset(counts, 0, fixed ? 64 * sizeof(int) : 64);
  increment<<<1, 64>>>(counts);
  return all_equal(counts, 64, 1);
}

// expect: uninitialized "updated atomically"
__global__ void count(int* total) { atomicAdd(total, 1); }
CASE(atomic_counter_never_cleared) {
  int* total = set_if(fixed, 1, 0);
  count<<<2, 32>>>(total);
  return all_equal(total, 1, 64);
}

// expect: uninitialized "goes into an atomic"
__global__ void add_up(const int* values, int* total) { atomicAdd(total, values[threadIdx.x]); }
CASE(atomic_operand) {
  int* total = filled(1, 0);
  add_up<<<1, 8>>>(set_if(fixed, 8, 1), total);
  return all_equal(total, 1, 8);
}

__global__ void repeat(const int* limit, volatile int* out) {
  // related: first read
  const int times = *limit;
  // expect: uninitialized "decides a branch"
  for (int i = 0; i < times; ++i) *out = i;
}
CASE(loop_bound) {
  int* out = filled(1, 0);
  repeat<<<1, 1>>>(set_if(fixed, 1, 3), out);
  return all_equal(out, 1, 2);
}

__global__ void gather(const int* indices, const int* table, int* out) {
  // related: first read
  const int index = indices[threadIdx.x];
  // expect: uninitialized "decides an address"
  out[threadIdx.x] = table[index];
}
CASE(index) {
  int* out = allocate<int>(4);
  gather<<<1, 4>>>(set_if(fixed, 4, 0), filled(1, 5), out);
  return all_equal(out, 4, 5);
}

__global__ void sum_partial_tile(const int* in, int n, int* out, bool fixed) {
  __shared__ int tile[64];
  if (threadIdx.x < n) tile[threadIdx.x] = in[threadIdx.x];
  if (threadIdx.x >= n && fixed) tile[threadIdx.x] = 0;
  for (int step = 32; step > 0; step /= 2) {
    __syncthreads();
    // related: first read
    if (threadIdx.x < step) tile[threadIdx.x] += tile[threadIdx.x + step];
  }
  // expect: uninitialized "shared array `tile`"
  if (threadIdx.x == 0) *out = tile[0];
}
CASE(partial_tile_in_a_sum) {
  int* out = allocate<int>(1);
  sum_partial_tile<<<1, 64>>>(filled(41, 1), 41, out, fixed);
  return all_equal(out, 1, 41);
}

__global__ void pad_one_operand(float* out, bool fixed) {
  __shared__ float left[32];
  __shared__ float right[32];
  left[threadIdx.x] = threadIdx.x < 20 ? 1 : 0;
  if (threadIdx.x < 20 || fixed) right[threadIdx.x] = 1;
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 32; ++i) sum += left[i] * right[i];
  // expect: uninitialized "`right`"
  out[threadIdx.x] = sum;
}
CASE(zero_times_garbage_may_be_nan) {
  float* out = allocate<float>(32);
  pad_one_operand<<<1, 32>>>(out, fixed);
  return all_equal(out, 32, 20.0F);
}

__global__ void clear_in_first_block(int* out, bool fixed) {
  __shared__ int total;
  if (threadIdx.x == 0 && (fixed || blockIdx.x == 0)) total = 0;
  __syncthreads();
  // expect: uninitialized "`total`"
  atomicAdd(&total, 1);
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}
CASE(shared_memory_is_new_in_each_block) {
  int* out = allocate<int>(3);
  clear_in_first_block<<<3, 32>>>(out, fixed);
  return all_equal(out, 3, 32);
}

__global__ void sum_local(int set, int used, int* out) {
  int values[16];
  for (int i = 0; i < set; ++i) values[i] = 1;
  int sum = 0;
  for (int i = 0; i < used; ++i) sum += values[i];
  // expect: uninitialized "local"
  out[threadIdx.x] = sum;
}
CASE(local_array) {
  int* out = allocate<int>(4);
  sum_local<<<1, 4>>>(fixed ? 9 : 8, 9, out);
  return all_equal(out, 4, 9);
}

// The array is read often enough to be known as defined, before one thread copies into it.
__global__ void patch_local(const int* patch, int turns, int* out) {
  int values[4];
  for (int i = 0; i < turns; ++i) values[i % 4] = 1;
  int sum = 0;
  for (int i = 0; i < turns; ++i) {
    // related: first read
    if (i == turns - 1 && threadIdx.x == 5) values[i % 4] = *patch;
    sum += values[(i + turns) % 4];
  }
  // expect: uninitialized "argument 1"
  out[threadIdx.x] = 1 / sum;
}
CASE(local_array_that_stops_being_defined) {
  int* out = allocate<int>(32);
  patch_local<<<1, 32>>>(fixed ? filled(1, 1) : allocate<int>(1), 100, out);
  return all_equal(out, 32, 0);
}

__global__ void sum_short_warp(int* out, bool fixed) {
  int sum = 1;
  for (int step = 16; step > 0; step /= 2) {
    // related: shuffled
    const int other = __shfl_down_sync(0xFFFFF, sum, step);
    if (!fixed || threadIdx.x + step < blockDim.x) sum += other;
  }
  // expect: uninitialized "a lane that takes no part"
  if (threadIdx.x == 0) *out = sum;
}
CASE(shuffle_from_an_absent_lane) {
  int* out = allocate<int>(1);
  sum_short_warp<<<1, 20>>>(out, fixed);
  return all_equal(out, 1, 20);
}

__global__ void fetch_from_last_lane(int* out, int n, bool fixed) {
  if (threadIdx.x >= n && !fixed) return;
  // related: shuffled
  const int value = __shfl_sync(~0U, 7, 31);
  // expect: uninitialized "a lane that takes no part"
  if (threadIdx.x < n) out[threadIdx.x] = value;
}
CASE(shuffle_from_a_lane_that_exited) {
  int* out = allocate<int>(9);
  fetch_from_last_lane<<<1, 32>>>(out, 9, fixed);
  return all_equal(out, 9, 7);
}

__global__ void move(const int* from, int* to) {
  // related: first read
  to[threadIdx.x] = from[threadIdx.x];
}
// expect: uninitialized
__global__ void twice(int* values) { values[threadIdx.x] *= 2; }
CASE(followed_through_copies) {
  int* middle = filled(8, 1);
  int* last = filled(8, 1);
  move<<<1, 8>>>(set_if(fixed, 8, 2), middle);
  cudaMemcpy(last, middle, 8 * sizeof(int), cudaMemcpyDeviceToDevice);
  twice<<<1, 8>>>(last);
  return all_equal(last, 8, 4);
}

struct alignas(16) Particle {
  char kind;
  short charge;
  double mass;
};
__global__ void make_particles(Particle* particles, bool fixed) {
  particles[threadIdx.x].kind = 1;
  if (fixed) particles[threadIdx.x].charge = 2;
  particles[threadIdx.x].mass = 3;
}
__global__ void weigh(const Particle* from, Particle* to, int* out) {
  __shared__ Particle staged[8];
  staged[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  Particle particle = staged[7 - threadIdx.x];
  ++particle.kind;
  to[threadIdx.x] = particle;
  // expect: uninitialized
  out[threadIdx.x] = particle.kind + particle.charge + static_cast<int>(particle.mass);
}
CASE(unset_field_beside_padding) {
  auto* particles = allocate<Particle>(8);
  int* out = allocate<int>(8);
  make_particles<<<1, 8>>>(particles, fixed);
  weigh<<<1, 8>>>(particles, allocate<Particle>(8), out);
  return all_equal(out, 8, 7);
}

struct Packed {
  unsigned low : 3;
  unsigned middle : 13;
  unsigned high : 16;
};
__global__ void set_fields(Packed* packed, bool fixed) {
  packed->low = 1;
  if (fixed) packed->high = 2;
}
// expect: uninitialized
__global__ void add_fields(const Packed* packed, int* out) { *out = packed->low + packed->high; }
CASE(unset_bit_field) {
  auto* packed = allocate<Packed>(1);
  int* out = allocate<int>(1);
  set_fields<<<1, 1>>>(packed, fixed);
  add_fields<<<1, 1>>>(packed, out);
  return all_equal(out, 1, 3);
}

__global__ void add_bytes(const uchar4* in, int n, int* out) {
  const uchar4 bytes = *in;
  // expect: uninitialized
  *out = bytes.x + bytes.y + bytes.z + (n > 3 ? bytes.w : 0);
}
CASE(one_byte_of_a_vector) {
  auto* in = allocate<uchar4>(1);
  int* out = allocate<int>(1);
  cudaMemset(in, 1, 3);
  add_bytes<<<1, 1>>>(in, fixed ? 3 : 4, out);
  return all_equal(out, 1, 3);
}

__global__ void use_heap(int* out, bool fixed) {
  int* volatile cell = static_cast<int*>(malloc(sizeof(int)));
  if (fixed) *cell = 1;
  // expect: uninitialized
  *out = *cell + 1;
  free(cell);
}
CASE(device_heap) {
  int* out = allocate<int>(1);
  use_heap<<<1, 1>>>(out, fixed);
  return all_equal(out, 1, 2);
}

__global__ void largest_of_warps(float* out, bool fixed) {
  __shared__ float parts[32];
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = 4;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  // related: first read
  float value = !fixed || threadIdx.x < blockDim.x / 32 ? parts[threadIdx.x] : 0;
  for (int step = 16; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(~0U, value, step));
  // expect: uninitialized "`parts`"
  if (threadIdx.x == 0) *out = value;
}
CASE(slots_of_warps_that_do_not_exist) {
  float* out = allocate<float>(1);
  largest_of_warps<<<1, 96>>>(out, fixed);
  return all_equal(out, 1, 4.0F);
}

__global__ void read_halo(int* out, bool fixed) {
  __shared__ int tile[34];
  tile[threadIdx.x + 1] = 1;
  if (threadIdx.x == 0) tile[0] = 1;
  if (threadIdx.x == 0 && fixed) tile[33] = 1;
  __syncthreads();
  // expect: uninitialized "thread (31,0,0)"
  out[threadIdx.x] = tile[threadIdx.x] + tile[threadIdx.x + 2];
}
CASE(halo_not_loaded) {
  int* out = allocate<int>(32);
  read_halo<<<1, 32>>>(out, fixed);
  return all_equal(out, 32, 2);
}

__global__ void transpose_badly(int* out, int rows) {
  __shared__ int tile[8][9];
  if (threadIdx.y < rows) tile[threadIdx.y][threadIdx.x] = 1;
  __syncthreads();
  // expect: uninitialized "`tile`"
  out[threadIdx.y * 8 + threadIdx.x] = tile[threadIdx.x][threadIdx.y] + 1;
}
CASE(rows_missing_from_a_padded_tile) {
  int* out = allocate<int>(64);
  transpose_badly<<<1, dim3(8, 8)>>>(out, fixed ? 8 : 7);
  return all_equal(out, 64, 2);
}

__global__ void scale_and_add(const float* in, float beta, float* out, bool fixed) {
  // expect: uninitialized
  out[threadIdx.x] = in[threadIdx.x] + (fixed && beta == 0 ? 0 : beta * out[threadIdx.x]);
}
CASE(output_scaled_by_zero) {
  float* out = allocate<float>(4);
  scale_and_add<<<1, 4>>>(filled(4, 1.0F), 0, out, fixed);
  return all_equal(out, 4, 1.0F);
}

// expect: uninitialized "printf"
__global__ void print(const int* value) { printf("%d\n", *value); }
CASE(printed) {
  print<<<1, 1>>>(set_if(fixed, 1, 0));
  return cudaDeviceSynchronize() == cudaSuccess;
}

// expect: uninitialized
__global__ void add_bits(unsigned* sets, unsigned bits) { sets[threadIdx.x] |= bits; }
CASE(bit_set_never_cleared) {
  unsigned* sets = set_if(fixed, 4, 0U);
  add_bits<<<1, 4>>>(sets, 5);
  return all_equal(sets, 4, 5U);
}

__global__ void square_pair(const __half2* in, float* out, bool takes_low) {
  const __half2 squares = __hmul2(*in, *in);
  // expect: uninitialized
  *out = takes_low ? __low2float(squares) : __high2float(squares);
}
CASE(one_half_of_a_pair) {
  auto* in = allocate<__half2>(1);
  float* out = allocate<float>(1);
  cudaMemset(in, 0, 2);
  square_pair<<<1, 1>>>(in, out, fixed);
  return all_equal(out, 1, 0.0F);
}

__global__ void load_and_discard(const int* in, int n, int* out) {
  __shared__ int tile[32];
  tile[threadIdx.x] = in[threadIdx.x] * 2;
  __syncthreads();
  const int value = tile[31 - threadIdx.x];
  out[threadIdx.x] = 31 - threadIdx.x < n ? value : 0;
}
CASE(computed_and_discarded) {
  int* in = allocate<int>(32);
  int* out = allocate<int>(32);
  cudaMemset(in, 0, 5 * sizeof(int));
  load_and_discard<<<1, 32>>>(in, 5, out);
  return all_equal(out, 32, 0);
}
