// Bad accesses, and correct code that looks like them, where a GPU's checks differ from the CPU device's.
// Each case's findings are compared with the CPU device's.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <numeric>
#include <thread>
#include <warpcheck/pool.hpp>

#include "../command/cases/case.cuh"

__global__ void set(int* out, int index, int value) { out[index + threadIdx.x] = value; }
__global__ void gather(const int* places, const int* in, int* out) {
  out[threadIdx.x] = in[places[threadIdx.x]];
}

// On a GPU the two allocations are close, and the index leads from one into the other.
CASE(index_into_a_neighbour) {
  int* first = filled(256, 1);
  int* second = filled(4096, 2);
  int* out = allocate<int>(32);
  gather<<<1, 32>>>(filled(32, fixed ? 255 : 1000), first, out);
  return all_equal(out, 32, 1) && all_equal(second, 4096, 2);
}

CASE(a_bad_write_is_not_performed) {
  int* first = filled(128, 1);
  int* second = filled(4096, 2);
  set<<<1, 32>>>(first, fixed ? 0 : 1000, 1);
  if (!all_equal(second, 4096, 2)) std::abort();
  return true;
}

struct Rows {
  int count;
  int* rows[4];
};

__global__ void mark_rows(Rows rows, int index) { rows.rows[blockIdx.x][index] = 7; }
__global__ void mark_through_table(int* const* table, int index) {
  table[blockIdx.x][index + threadIdx.x] = 7;
}

CASE(pointer_chosen_in_a_struct) {
  const Rows rows{4, {filled(8, 0), filled(8, 0), filled(4, 0), filled(8, 0)}};
  mark_rows<<<4, 1>>>(rows, fixed ? 3 : 5);
  return download(rows.rows[2], 4)[3] == 7;
}

CASE(loaded_pointer_into_a_neighbour) {
  int* first = filled(256, 0);
  filled(4096, 0);
  mark_through_table<<<1, 8>>>(filled(1, first), fixed ? 248 : 1000);
  return download(first, 256)[255] == 7;
}

CASE(loaded_pointer_to_freed_memory) {
  int* old = filled(8, 0);
  int** table = filled(1, old);
  mark_through_table<<<1, 8>>>(table, 0);
  cudaFree(old);
  int* fresh = filled(8, 0);
  if (fixed) cudaMemcpy(table, static_cast<void*>(&fresh), sizeof fresh, cudaMemcpyHostToDevice);
  mark_through_table<<<1, 8>>>(table, 0);
  return all_equal(fresh, 8, 7);
}

CASE(loaded_null_pointer) {
  int* row = filled(8, 0);
  mark_through_table<<<1, 8>>>(filled(1, fixed ? row : nullptr), 0);
  return all_equal(row, 8, 7);
}

// The kernel may still be running when the host frees its memory on the stream.
CASE(freed_on_the_stream_after_the_launch) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  int* row = nullptr;
  cudaMallocAsync(&row, 8 * sizeof(int), stream);
  int** table = filled(1, row);
  if (!fixed) cudaFreeAsync(row, stream);
  mark_through_table<<<1, 8, 0, stream>>>(table, 0);
  if (fixed) cudaFreeAsync(row, stream);
  return cudaStreamSynchronize(stream) == cudaSuccess;
}

__global__ void sum_backwards(const int* end, int count, int* out) {
  for (int i = 1; i <= count; ++i) *out += end[-i];
}

CASE(pointer_to_the_end) {
  int* pool = filled(256, 1);
  warpcheck::mark_allocated(pool + 64, 64 * sizeof(int), "first");
  warpcheck::mark_allocated(pool + 128, 64 * sizeof(int), "second");
  cudaMemset(pool + 64, 0, 128 * sizeof(int));
  int* ones = filled(128, 1);
  int* out = filled(1, 0);
  sum_backwards<<<1, 1>>>(pool + 128, 64, out);
  sum_backwards<<<1, 1>>>(ones + 128, fixed ? 128 : 129, out);
  return all_equal(out, 1, 128);
}

// Fortran's habit: the pointer itself is outside the array.
CASE(pointer_counted_from_one) {
  filled(128, 0);
  int* values = filled(32, 0);
  set<<<1, 32>>>(values - 1, fixed ? 1 : 2, 5);
  return all_equal(values, 32, 5);
}

CASE(start_of_a_pool_and_an_offset) {
  int* pool = allocate<int>(256);
  warpcheck::mark_allocated(pool, 32 * sizeof(int), "first");
  warpcheck::mark_allocated(pool + 64, 32 * sizeof(int), "second");
  set<<<1, 32>>>(pool, fixed ? 64 : 66, 5);
  return all_equal(pool + 64, 32, 5);
}

__global__ void take_turns(int* even, int* odd, int count, int turns) {
  for (int turn = 0; turn < turns; ++turn) {
    for (int i = static_cast<int>(threadIdx.x); i < count; i += 32) odd[i] = even[i] + 1;
    int* const written = odd;
    odd = even;
    even = written;
  }
}

CASE(pointers_that_swap) {
  int* even = filled(100, 0);
  take_turns<<<1, 32>>>(even, filled(fixed ? 100 : 99, 0), 100, 1);
  return all_equal(even, 100, 0);
}

__global__ void count_down(int* out, unsigned from, unsigned to) {
  for (unsigned i = from; i >= to; --i) out[i] = 1;
}

// Only the fault would have ended it. The CPU device adds a finding of its own for that.
CASE(loop_that_never_ends) {
  int* out = filled(8, 1);
  count_down<<<1, 1>>>(out, 7, fixed ? 1 : 0);
  return all_equal(out, 8, 1);
}

__global__ void count_bytes(unsigned short* counts, int last) {
  unsigned short* count = counts + last;
  for (unsigned short seen = *count, old = 0; (old = atomicCAS(count, seen, seen + 1)) != seen;) seen = old;
}

CASE(narrow_atomic_at_the_end) {
  unsigned short* counts = filled<unsigned short>(3, 0);
  count_bytes<<<1, 4>>>(counts, fixed ? 2 : 4);
  return download(counts, 3)[2] == 4;
}

__global__ void stage(const int4* in, int4* out, int from, int to) {
  __shared__ int4 tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x + to], &in[threadIdx.x + from], sizeof(int4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (from + to == 0) out[threadIdx.x] = tile[threadIdx.x];
}

bool stages(int from, int to) {
  int* out = filled(128, 0);
  stage<<<1, 32>>>(reinterpret_cast<int4*>(filled(128, 3)), reinterpret_cast<int4*>(out), from, to);
  return all_equal(out, 128, 3);
}
CASE(asynchronous_copy_from_past_the_end) { return stages(fixed ? 0 : 2, 0); }
CASE(asynchronous_copy_to_past_the_end) { return stages(0, fixed ? 0 : 2); }

__global__ void copy_tile(const float* in, float* out, unsigned stride) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
  load_matrix_sync(tile, in, stride, nvcuda::wmma::mem_row_major);
  store_matrix_sync(out, tile, 16, nvcuda::wmma::mem_row_major);
}

CASE(tile_with_too_long_a_stride) {
  float* out = filled(256, 0.F);
  copy_tile<<<1, 32>>>(filled(256, 2.F), out, fixed ? 16 : 32);
  return all_equal(out, 256, 2.F);
}

__constant__ int weights[4];
__device__ int total;

__noinline__ __device__ int weigh(const int* values, int index) { return values[index] * weights[index % 4]; }
__global__ void weigh_all(const int* values) {
  atomicAdd(&total, weigh(values, static_cast<int>(threadIdx.x)));
}

CASE(variables_of_the_module) {
  const int given[4] = {1, 2, 3, 4};
  int sum = 100;
  cudaMemcpyToSymbol(weights, given, sizeof given);
  cudaMemcpyToSymbol(total, &sum, sizeof sum);
  weigh_all<<<1, 8>>>(filled(fixed ? 8 : 7, 1));
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  return sum == 120;
}

__noinline__ __device__ void fill_four(int* values, int first) {
  for (int i = 0; i < 4; ++i) values[i] = first + i;
}
__global__ void fill_every_space(int* out, int count) {
  __shared__ int in_shared[4];
  int in_local[4];
  for (int* values : {in_shared, in_local, out + count - 4}) fill_four(values, 1);
  out[0] = in_shared[count % 4] + in_local[count % 4];
}

CASE(generic_pointers_to_every_space) {
  int* out = filled(8, 0);
  fill_every_space<<<1, 1>>>(out, fixed ? 8 : 9);
  return download(out, 1)[0] == 2;
}

__global__ void two_phases(const int* places, int* values, int* out) {
  values[places[blockIdx.x]] = 1;
  cooperative_groups::this_grid().sync();
  out[blockIdx.x] = values[gridDim.x - 1 - blockIdx.x];
}

CASE(cooperative_launch) {
  int* places = upload(std::vector<int>{0, 1, 2, fixed ? 3 : 4});
  int* values = filled(4, 0);
  int* out = filled(4, 0);
  void* arguments[] = {static_cast<void*>(&places), static_cast<void*>(&values), static_cast<void*>(&out)};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(two_phases), 4, 1, arguments, 0, nullptr);
  return all_equal(out, 4, 1);
}

CASE(captured_graph) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  int* places = filled(32, 0);
  int* in = filled(4, 6);
  int* out = allocate<int>(32);
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  gather<<<1, 32, 0, stream>>>(places, in, out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, stream);
  cudaMemcpy(places, std::vector(32, fixed ? 3 : 4).data(), 32 * sizeof(int), cudaMemcpyHostToDevice);
  cudaGraphLaunch(runnable, stream);
  return all_equal(out, 32, 6);
}

CASE(node_whose_arguments_change) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaGraphNode_t node = nullptr;
  int* out = filled(64, 0);
  int index = 0;
  int value = 9;
  void* arguments[] = {static_cast<void*>(&out), &index, &value};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(set), 1, 32, 0, arguments};
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, nullptr);
  index = fixed ? 32 : 33;
  cudaGraphExecKernelNodeSetParams(runnable, node, &parameters);
  cudaGraphLaunch(runnable, nullptr);
  return all_equal(out, 64, 9);
}

CASE(several_host_threads) {
  std::vector<std::thread> threads;
  std::vector<int> is_right(4);
  threads.reserve(4);
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([&, number] {
      cudaStream_t stream = nullptr;
      cudaStreamCreate(&stream);
      int* out = allocate<int>(32);
      int* places = filled(32, number + (fixed ? 0 : 1));
      for (int turn = 0; turn < 20; ++turn) gather<<<1, 32, 0, stream>>>(places, filled(4, 8), out);
      is_right[number] = all_equal(out, 32, 8) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return std::accumulate(is_right.begin(), is_right.end(), 0) == 4;
}

// Unchecked it has just as many registers as a block of 1,024 threads allows.
__global__ void __maxnreg__(64) rotate(const unsigned* places, const unsigned* in, unsigned* out) {
  unsigned state[56];
#pragma unroll
  for (int i = 0; i < 56; ++i) state[i] = in[places[i]];
#pragma unroll
  for (int i = 0; i < 56; ++i) state[i] *= state[(i + 37) % 56] + in[places[i + 1]];
  unsigned sum = 0;
#pragma unroll
  for (const unsigned part : state) sum += part;
  if (threadIdx.x == 0) *out = sum;
}

CASE(largest_block_with_most_registers) {
  unsigned* out = filled(1, 0U);
  rotate<<<1, 1024>>>(filled(57, fixed ? 0U : 1U), filled(1, 0U), out);
  return cudaGetLastError() == cudaSuccess && all_equal(out, 1, 0U);
}

__global__ void reverse(const int* places, int* out) {
  extern __shared__ int staged[];
  staged[places[threadIdx.x]] = 1;
  out[threadIdx.x] = staged[places[threadIdx.x]];
}

CASE(more_shared_memory_than_the_default) {
  int* out = filled(1, 0);
  reverse<<<1, 1, 1024>>>(filled(1, 0), out);
  cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  reverse<<<1, 1, 65536>>>(filled(1, fixed ? 16383 : 16384), out);
  return cudaGetLastError() == cudaSuccess && all_equal(out, 1, 1);
}

// The same launch is proved for one array, and must not be taken as proved for a shorter one.
CASE(shorter_array_in_a_later_launch) {
  int* out = filled(fixed ? 32 : 31, 0);
  set<<<1, 32>>>(filled(32, 0), 0, 4);
  set<<<1, 32>>>(out, 0, 4);
  return all_equal(out, 31, 4);
}

// Proofs run out of time, and one must then serve every shape.
CASE(shapes_that_never_repeat) {
  constexpr int kCount = 1500;
  int* out = filled(kCount, 0);
  for (int index = 0; index < kCount + (fixed ? 0 : 1); ++index) set<<<1, 1>>>(out, index, 3);
  return all_equal(out, kCount, 3);
}

struct Shape {
  __device__ virtual double area(const double* sides) const = 0;
};
struct Square : Shape {
  __device__ double area(const double* sides) const override { return sides[0] * sides[0]; }
};
struct Oblong : Shape {
  __device__ double area(const double* sides) const override { return sides[0] * sides[1]; }
};

__global__ void make_shapes(Square* square, Oblong* oblong, Shape** shapes) {
  shapes[0] = new (square) Square;
  shapes[1] = new (oblong) Oblong;
}
__global__ void measure(Shape* const* shapes, const double* sides, double* out) {
  out[threadIdx.x] = shapes[threadIdx.x]->area(sides);
}

CASE(virtual_functions) {
  Shape** shapes = allocate<Shape*>(2);
  double* out = allocate<double>(2);
  make_shapes<<<1, 1>>>(allocate<Square>(1), allocate<Oblong>(1), shapes);
  measure<<<1, 2>>>(shapes, upload(fixed ? std::vector{3., 5.} : std::vector{3.}), out);
  return download(out, 2) == std::vector{9., 15.};
}

__global__ void copy_either(const int* low, const int* high, int* out, int index) {
  const int* chosen = threadIdx.x < 16 ? low : high;
  out[threadIdx.x] = chosen[index + threadIdx.x % 16];
}

// What is proved of one of the two arrays says nothing of the other.
CASE(either_of_two_arguments) {
  int* out = allocate<int>(32);
  copy_either<<<1, 32>>>(filled(64, 1), filled(20, 1), out, fixed ? 4 : 5);
  return all_equal(out, 32, 1);
}

__global__ void relax(int* from, int* to, int turns) {
  for (int turn = 0; turn < turns; ++turn) {
    to[threadIdx.x] = from[threadIdx.x] + 1;
    int* const written = to;
    to = from;
    from = written;
  }
}

CASE(two_buffers_in_turn) {
  int* first = filled(32, 0);
  relax<<<1, 32>>>(first, filled(fixed ? 32 : 31, 0), 6);
  return all_equal(first, 32, 6);
}
