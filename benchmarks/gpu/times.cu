// Prints a line for each kernel: its name, its median time in milliseconds, and a digest of its output. `run`
// starts it unchecked and under each tool. `--odd` chooses sizes that no tile divides, `--small` sizes that
// suit the CPU device, and `--once` times a single launch.
#include <algorithm>
#include <chrono>
#include <cub/device/device_radix_sort.cuh>
#include <set>
#include <string>

#include "../library/kernels.cuh"
#include "../library/problems.hpp"
#include "../upload.cuh"
#include "kernels.cuh"

namespace {

using plain = plain_arrays<false>;

unsigned tiles(int size, int tile) { return (size + tile - 1) / tile; }

// The launch is given the output, which has room for exactly so many floats.
template <class Launch>
void time(const char* name, int repeats, int outputs, const Launch& launch) {
  std::vector<float> result(outputs);
  float* out = upload(result);
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  launch(out);
  cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
  std::vector<float> samples(repeats);
  for (float& sample : samples) {
    // With a launch ahead of it, the GPU does not wait for the host between the two events.
    if (repeats > 1) launch(out);
    cudaEventRecord(start);
    launch(out);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&sample, start, stop);
  }
  cudaFree(out);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s failed: %s\n", name, cudaGetErrorString(error));
    std::exit(1);
  }
  std::sort(samples.begin(), samples.end());
  std::printf("%s\t%g\t%zx\n", name, samples[samples.size() / 2], digest_of(result));
}

void time_sort(const sizes& size) {
  const int count = size.vector / 4;
  std::vector<unsigned> keys(count);
  std::generate(keys.begin(), keys.end(), std::minstd_rand());  // NOLINT(bugprone-random-generator-seed)
  const unsigned* in = upload(keys);
  size_t bytes = 0;
  cub::DeviceRadixSort::SortKeys(nullptr, bytes, in, static_cast<unsigned*>(nullptr), count);
  void* scratch = upload(std::vector<char>(bytes));
  time("CUB's sort", size.repeats, count, [&](float* out) {
    cub::DeviceRadixSort::SortKeys(scratch, bytes, in, reinterpret_cast<unsigned*>(out), count);
  });
}

void time_kernels(const sizes& size) {
  const auto [n, grid, rows, m, repeats] = size;
  const std::vector<float> numbers = small_integers(std::max(n, grid * grid));
  const auto input = [&](int count) -> const float* {
    return upload(std::vector(numbers.begin(), numbers.begin() + count));
  };
  const float* line = input(n);
  time("saxpy", repeats, n, [&, n = n](float* out) {
    saxpy<plain><<<tiles(n, kBlock), kBlock>>>(n, 2, plain::vector(line, n), plain::vector(out, n));
  });
  const float* field = input(grid * grid);
  time("stencil", repeats, grid * grid, [&, g = grid](float* out) {
    stencil<plain><<<dim3(tiles(g, 32), tiles(g, 8)), dim3(32, 8)>>>(g, plain::matrix(field, g, g),
                                                                     plain::matrix(out, g, g));
  });
  const band pattern = random_band(rows, kLongRow);
  const auto starts = plain::vector<const int>(upload(pattern.starts), rows + 1);
  const auto columns = plain::vector<const int>(upload(pattern.columns), rows * kLongRow);
  const auto values = plain::vector(input(rows * kLongRow), rows * kLongRow);
  const auto x = plain::vector(input(rows), rows);
  time("sparse", repeats, rows, [&](float* out) {
    spmv<plain>
        <<<tiles(x.rows, kBlock), kBlock>>>(x.rows, starts, columns, values, x, plain::vector(out, x.rows));
  });
  const auto square = plain::matrix(input(m * m), m, m);
  time("naive matmul", repeats, m * m, [&, k = m](float* out) {
    matmul<plain><<<dim3(tiles(k, kTile), tiles(k, kTile)), dim3(kTile, kTile)>>>(k, square, square,
                                                                                  plain::matrix(out, k, k));
  });
  // This kernel has no test for the edge.
  const int whole = m / kTile * kTile;
  const auto tiled = plain::matrix(input(whole * whole), whole, whole);
  time("tiled matmul", repeats, whole * whole, [&](float* out) {
    tiled_matmul<plain><<<dim3(whole / kTile, whole / kTile), dim3(kTile, kTile)>>>(
        whole, tiled, tiled, plain::matrix(out, whole, whole));
  });
  time("transpose", repeats, grid * grid, [&, g = grid](float* out) {
    transpose<<<dim3(tiles(g, kTransposeTile), tiles(g, kTransposeTile)),
                dim3(kTransposeTile, kTransposeRows)>>>(g, field, out);
  });
  time("softmax", repeats, grid * grid, [&, g = grid](float* out) { softmax<<<g, 256>>>(g, field, out); });
  time("register-tiled matmul", repeats, m * m, [&, k = m](float* out) {
    register_tiled_matmul<<<dim3(tiles(k, kWideTile), tiles(k, kWideTile)), 256>>>(k, square.data,
                                                                                   square.data, out);
  });
  time_sort(size);
}

__global__ void gather(const int* places, const float* in, float* out) {
  out[threadIdx.x] = in[places[threadIdx.x]];
}
__global__ void copy(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x]; }

// In batches that fit in the driver's queue, so that the GPU's own pace does not count.
template <class Launch>
void time_on_host(const char* name, int batches, const Launch& launch) {
  constexpr int kLaunches = 200;
  std::vector<double> samples(batches);
  for (double& sample : samples) {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < kLaunches; ++index) launch();
    sample = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() /
             kLaunches;
    cudaDeviceSynchronize();
  }
  std::sort(samples.begin(), samples.end());
  std::printf("%s\t%g\t0\n", name, samples[samples.size() / 2]);
}

double megabytes_in_use() {
  size_t free = 0;
  size_t total = 0;
  cudaMemGetInfo(&free, &total);
  return static_cast<double>(total - free) / (1 << 20);
}

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string> options(argv + 1, argv + argc);
  sizes size = options.count("--small") != 0 ? sizes{1 << 13, 32, 1 << 8, 32, 1} : kFull;
  if (options.count("--odd") != 0)
    size = {size.vector - 5, size.grid - 1, size.sparse_rows - 9, size.matrix - 9, size.repeats};
  if (options.count("--once") != 0) size.repeats = 1;
  time_kernels(size);
  const int* places = upload(std::vector<int>(32));
  const float* in = upload(std::vector<float>(32));
  float* out = upload(std::vector<float>(32));
  time_on_host("host: a launch that is proved", size.repeats * 7, [&] { copy<<<1, 32>>>(in, out); });
  time_on_host("host: a launch with checks", size.repeats * 7, [&] { gather<<<1, 32>>>(places, in, out); });
  std::printf("memory: in use\t%g\t0\n", megabytes_in_use());
}
