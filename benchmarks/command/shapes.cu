// Kernels shaped like those of real programs. `shapes NAME [pool]` runs one, and prints the processor seconds
// that it took if its result is right. With `pool`, its arrays are pieces of one allocation. `shapes` lists
// the names.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#include <thrust/device_ptr.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <map>
#include <string>
#include <vector>

#include <warpcheck/pool.hpp>

__device__ int own_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

// A warp takes a row, and finds the logarithm of the sum of its exponentials.
__global__ void log_sums(const float* in, float* out, int width) {
  const int lane = own_index() % 32;
  const float* row = in + own_index() / 32 * width;
  float largest = -INFINITY;
  for (int at = lane; at < width; at += 32) largest = fmaxf(largest, row[at]);
  for (int gap = 1; gap < 32; gap *= 2) largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, gap));
  float sum = 0;
  for (int at = lane; at < width; at += 32) sum += expf(row[at] - largest);
  for (int gap = 1; gap < 32; gap *= 2) sum += __shfl_xor_sync(~0U, sum, gap);
  if (lane == 0) out[own_index() / 32] = largest + logf(sum);
}

__global__ void gate(const __half2* in, __nv_bfloat16* out) {
  const float2 pair = __half22float2(__hmul2(in[own_index()], __float2half2_rn(2)));
  out[own_index()] = __float2bfloat16(pair.x * pair.y / (1 + __expf(-pair.x)));
}

// A thread takes a row.
__global__ void running_sums(const float* in, float* out, int width) {
  float sum = 0;
  for (int at = own_index() * width; at < (own_index() + 1) * width; ++at) out[at] = sum += in[at];
}

// Each thread counts the classes of its bytes in a local array.
__global__ void count_classes(const unsigned char* classes, const unsigned char* text, int length,
                              float* out) {
  unsigned char counts[16] = {};
  for (int at = 0; at < length; ++at) ++counts[classes[(text[at] + own_index()) % 256]];
  out[own_index()] = counts[classes[0]];
}

__global__ void potentials(const double2* points, double* out, int count) {
  const double2 own = points[own_index()];
  double sum = 0;
  for (int other = 0; other < count; ++other) {
    const double distance = hypot(points[other].x - own.x + 3, points[other].y - own.y + 4);
    sum += exp(5 - distance) / distance;
  }
  out[own_index()] = sum;
}

// A warp takes a tile of 16 by 16.
__global__ void tile_products(const __half* a, const __half* b, float* c, int n) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  const int row = own_index() / 32 / (n / 16) * 16;
  const int column = own_index() / 32 % (n / 16) * 16;
  for (int k = 0; k < n; k += 16) {
    wmma::load_matrix_sync(left, a + row * n + k, n);
    wmma::load_matrix_sync(right, b + column * n + k, n);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}

// The first thread of a block computes with a value that nothing has written, and throws the result away.
__global__ void smooth(const float* in, float* out, int turns) {
  __shared__ float halo[129];
  halo[threadIdx.x + 1] = in[own_index()];
  __syncthreads();
  const float own = halo[threadIdx.x + 1];
  float mixed = halo[threadIdx.x];
  for (int turn = 0; turn < turns; ++turn) mixed = fmaf(mixed - own, 0.75F, own);
  out[own_index()] = threadIdx.x != 0 ? mixed : own;
}

__global__ void locked_deposits(int* locks, int* balances, int accounts) {
  const int account = own_index() * 13 % accounts;
  while (atomicCAS(&locks[account], 0, 1) != 0) {
  }
  __threadfence();
  balances[account] += 1;
  __threadfence();
  atomicExch(&locks[account], 0);
}

namespace {

constexpr int kBlock = 128;

class Run {
 public:
  explicit Run(bool has_pool) {
    if (has_pool) cudaMalloc(&pool_, size_t{64} << 20);
  }

  template <class T>
  T* allocate(size_t count) {
    void* memory = pool_;
    if (pool_ == nullptr) {
      cudaMalloc(&memory, count * sizeof(T));
    } else {
      warpcheck::mark_allocated(memory, count * sizeof(T));
      pool_ += (count * sizeof(T) / 512 + 1) * 512;
    }
    return static_cast<T*>(memory);
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    T* memory = allocate<T>(values.size());
    cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return memory;
  }

  // Times the work, and returns the array that it wrote.
  template <class T, class Work>
  std::vector<T> time(const T* result, size_t count, Work work) {
    const std::clock_t start = std::clock();
    work();
    cudaDeviceSynchronize();
    seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    std::vector<T> values(count);
    cudaMemcpy(values.data(), result, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
  }

  // Times a kernel, and says whether each element that it wrote is near the expected one.
  template <class T, class Launch>
  bool gives(double expected, size_t count, Launch launch) {
    T* out = allocate<T>(count);
    const std::vector<T> values = time(out, count, [&] { launch(out); });
    return std::all_of(values.begin(), values.end(),
                       [&](T value) { return std::abs(static_cast<float>(value) / expected - 1) < 0.01; });
  }

  double seconds = 0;

 private:
  char* pool_ = nullptr;
};

bool run_log_sums(Run& run) {
  constexpr int kRows = 4096;
  constexpr int kWidth = 1024;
  std::vector<float> values(size_t{kRows} * kWidth);
  for (size_t at = 0; at < values.size(); ++at) values[at] = static_cast<float>(at % kWidth) / kWidth;
  const float* in = run.upload(values);
  return run.gives<float>(std::log(kWidth * std::expm1(1.0)), kRows,
                          [&](float* out) { log_sums<<<kRows * 32 / kBlock, kBlock>>>(in, out, kWidth); });
}

bool run_gate(Run& run) {
  constexpr int kCount = 1 << 22;
  const __half2* in = run.upload(std::vector(kCount, __float2half2_rn(0.5F)));
  return run.gives<__nv_bfloat16>(1 / (1 + std::exp(-1)), kCount,
                                  [&](__nv_bfloat16* out) { gate<<<kCount / kBlock, kBlock>>>(in, out); });
}

bool run_running_sums(Run& run) {
  constexpr int kRows = 16384;
  constexpr int kWidth = 200;
  std::vector<float> values(size_t{kRows} * kWidth);
  for (size_t at = 0; at < values.size(); at += kWidth) values[at] = 1;
  const float* in = run.upload(values);
  return run.gives<float>(1, values.size(),
                          [&](float* out) { running_sums<<<kRows / kBlock, kBlock>>>(in, out, kWidth); });
}

bool run_count_classes(Run& run) {
  constexpr int kThreads = 16384;
  std::vector<unsigned char> classes(256);
  std::vector<unsigned char> text(256);
  for (int at = 0; at < 256; ++at) {
    classes[at] = at % 16;
    text[at] = at * 7 % 256;
  }
  const unsigned char* table = run.upload(classes);
  const unsigned char* bytes = run.upload(text);
  return run.gives<float>(16, kThreads, [&](float* out) {
    count_classes<<<kThreads / kBlock, kBlock>>>(table, bytes, 256, out);
  });
}

bool run_potentials(Run& run) {
  constexpr int kCount = 2048;
  const double2* points = run.upload(std::vector(kCount, double2{1, 2}));
  return run.gives<double>(kCount / 5.0, kCount, [&](double* out) {
    potentials<<<kCount / kBlock, kBlock>>>(points, out, kCount);
  });
}

bool run_tile_products(Run& run) {
  constexpr int kSide = 512;
  const std::vector<__half> halves(size_t{kSide} * kSide, __half(0.5F));
  const __half* a = run.upload(halves);
  const __half* b = run.upload(halves);
  return run.gives<float>(kSide / 4.0, halves.size(), [&](float* out) {
    tile_products<<<kSide * kSide / 8 / kBlock, kBlock>>>(a, b, out, kSide);
  });
}

bool run_smooth(Run& run) {
  constexpr int kCount = 1 << 18;
  const float* in = run.upload(std::vector(kCount, 3.0F));
  return run.gives<float>(3, kCount, [&](float* out) { smooth<<<kCount / kBlock, kBlock>>>(in, out, 1000); });
}

bool run_locked_deposits(Run& run) {
  constexpr int kAccounts = 1024;
  constexpr int kDeposits = 64;
  int* locks = run.upload(std::vector(kAccounts, 0));
  int* balances = run.upload(std::vector(kAccounts, 0));
  return run.time(balances, kAccounts, [&] {
    locked_deposits<<<kAccounts * kDeposits / kBlock, kBlock>>>(locks, balances, kAccounts);
  }) == std::vector(kAccounts, kDeposits);
}

bool run_sort(Run& run) {
  std::vector<unsigned> keys(10'000'000);
  for (unsigned index = 0; index < keys.size(); ++index) keys[index] = index * 2654435761U;
  const thrust::device_ptr<unsigned> first(run.upload(keys));
  const std::vector<unsigned> sorted =
      run.time(first.get(), keys.size(), [&] { thrust::sort(first, first + keys.size()); });
  return std::is_sorted(sorted.begin(), sorted.end());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, bool (*)(Run&)> shapes{{"log_sums", run_log_sums},
                                                     {"gate", run_gate},
                                                     {"running_sums", run_running_sums},
                                                     {"count_classes", run_count_classes},
                                                     {"potentials", run_potentials},
                                                     {"tile_products", run_tile_products},
                                                     {"smooth", run_smooth},
                                                     {"locked_deposits", run_locked_deposits},
                                                     {"sort", run_sort}};
  if (argc == 1) {
    for (const auto& shape : shapes) std::puts(shape.first.c_str());
    return 0;
  }
  Run run(argc > 2);
  if (!shapes.at(argv[1])(run)) return 3;
  std::printf("%.9f\n", run.seconds);
}
