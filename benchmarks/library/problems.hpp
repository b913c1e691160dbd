// The sizes and inputs of the kernels, and the table of their times, for CUDA and OpenCL alike.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

// The sparse kernel runs on two matrices, because the length of a row decides what checking it costs.
// OpenCL has only those before kTranspose.
enum column {
  kSaxpy,
  kStencil,
  kShortRows,
  kLongRows,
  kMatmul,
  kTiledMatmul,
  kTranspose,
  kNormalize,
  kBlur,
  kColumnSums,
  kKernels
};
constexpr std::array<const char*, kKernels> kTitles{
    "saxpy",        "stencil",   "sparse, 7 a row", "sparse, 16 a row", "naive matmul",
    "tiled matmul", "transpose", "normalise rows",  "5 by 5 blur",      "column sums"};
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
constexpr sizes kSmall{1 << 12, 64, 1 << 8, 32, 1};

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

// A table with a row for each kernel that was timed, and a column for each form.
inline void print_table(const char* device, const times& unchecked,
                        const std::vector<std::pair<const char*, times>>& forms) {
  std::printf("%s\n\n| Kernel | unchecked, ms |", device);
  for (const auto& form : forms) std::printf(" %s |", form.first);
  std::printf("\n| --- | --- |");
  for (size_t form = 0; form < forms.size(); ++form) std::printf(" --- |");
  int kernels = 0;
  for (; kernels < kKernels && unchecked[kernels] != 0; ++kernels) {
    std::printf("\n| %s | %.3f |", kTitles[kernels], unchecked[kernels]);
    for (const auto& form : forms) std::printf(" %.2f |", form.second[kernels] / unchecked[kernels]);
  }
  std::printf("\n| Geometric mean | |");
  for (const auto& form : forms) {
    double product = 1;
    for (int kernel = 0; kernel < kernels; ++kernel) product *= form.second[kernel] / unchecked[kernel];
    std::printf(" %.2f |", std::pow(product, 1.0 / kernels));
  }
  std::printf("\n");
}
