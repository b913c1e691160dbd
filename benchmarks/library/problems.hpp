// The sizes and inputs of the five kernels, and the table of their times, for CUDA and OpenCL alike.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>
#include <vector>

// The sparse kernel runs on two matrices, because the length of a row decides what checking it costs.
enum column { kSaxpy, kStencil, kShortRows, kLongRows, kMatmul, kTiledMatmul, kKernels };
constexpr int kBlock = 256;
constexpr int kShortRow = 7;
constexpr int kLongRow = 16;
constexpr int kBandWidth = 4096;
using times = std::array<double, kKernels>;

struct sizes {
  int vector;
  int grid;
  int sparse_rows;
  int matrix;
  int repeats;
};
constexpr sizes kFull{1 << 26, 8192, 1 << 21, 2048, 15};
constexpr sizes kSmall{1 << 12, 32, 1 << 8, 32, 1};

struct measurement {
  times milliseconds{};
  std::array<size_t, kKernels> digests{};
};

// NOLINTBEGIN(bugprone-random-generator-seed): every run has the same input.
inline std::vector<float> small_integers(int count) {
  std::minstd_rand random;
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 16);
  return values;
}

struct band {
  std::vector<int> starts;
  std::vector<int> columns;
};

inline band random_band(int rows, int row_length) {
  std::minstd_rand random;
  std::vector<int> starts{0};
  std::vector<int> columns;
  for (int row = 0; row < rows; ++row) {
    for (int entry = 0; entry < row_length; ++entry) {
      columns.push_back(static_cast<int>((row + random() % kBandWidth) % rows));
    }
    starts.push_back(static_cast<int>(columns.size()));
  }
  return {starts, columns};
}
// NOLINTEND(bugprone-random-generator-seed)

inline size_t digest_of(const std::vector<float>& output) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(output.data()), output.size() * sizeof(float)});
}

inline void print_heading(const char* device, const times& unchecked) {
  std::printf("%s\n\n", device);
  std::printf("| | saxpy | stencil | sparse, 7 a row | sparse, 16 a row | naive matmul | tiled matmul |");
  std::printf(" Mean, with 7 | Mean, with 16 |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
  std::printf("| unchecked, ms |");
  for (const double milliseconds : unchecked) std::printf(" %.3f |", milliseconds);
  std::printf(" | |\n");
}

inline void print_ratios(const char* name, const times& checked, const times& unchecked) {
  std::printf("| %s |", name);
  double product = 1;
  for (int kernel = 0; kernel < kKernels; ++kernel) {
    std::printf(" %.2f |", checked[kernel] / unchecked[kernel]);
    product *= checked[kernel] / unchecked[kernel];
  }
  for (const column left_out : {kLongRows, kShortRows}) {
    std::printf(" %.2f |",
                std::pow(product / (checked[left_out] / unchecked[left_out]), 1.0 / (kKernels - 1)));
  }
  std::printf("\n");
}
