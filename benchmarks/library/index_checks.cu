// Times nine kernels unchecked, with `assert`, with views and under compute-sanitizer, and checks that all
// forms compute the same. `--small` does only the latter, at a size that suits the CPU device.
#undef NDEBUG

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include <warpcheck/warpcheck.hpp>

#include "kernels.cuh"
#include "problems.hpp"

namespace {

struct sparse_pattern {
  explicit sparse_pattern(const band& made) : starts(made.starts), columns(made.columns) {}

  wc::buffer<int> starts;
  wc::buffer<int> columns;
};

// The kernels that have a second form.
template <class A>
struct kernel_set {
  using on_square = void (*)(int, array_of<A, const float, 2>, array_of<A, float, 2>);

  on_square stencil = ::stencil<A>;
  decltype(&::spmv<A>) spmv = ::spmv<A>;
  decltype(&::matmul<A>) matmul = ::matmul<A>;
  on_square transpose = ::transpose<A>;
  on_square normalize = ::normalize<A>;
  on_square blur = ::blur<A>;
  on_square column_sums = ::column_sums<A>;
};

class workload {
 public:
  explicit workload(sizes size)
      : size_(size),
        input_(small_integers(size.vector)),
        output_(size.vector),
        short_rows_(random_band(size.sparse_rows, kShortRow)),
        long_rows_(random_band(size.sparse_rows, kLongRow)) {}

  template <class A>
  measurement run(const kernel_set<A>& kernels = {}) {
    const float* in = input_.data();
    float* out = output_.data();
    const auto square = [](auto* data, int n) { return A::matrix(data, n, n); };
    const auto tiles = [](int n) { return dim3(n / kTile, n / kTile); };
    const dim3 tile(kTile, kTile);
    const int n = size_.vector;
    const int rows = size_.sparse_rows;
    const int m = size_.matrix;
    measurement result;
    time(result, kSaxpy,
         [&] { saxpy<A><<<n / kBlock, kBlock>>>(n, 2, A::vector(in, n), A::vector(out, n)); });
    const int side = size_.grid;
    const auto time_on_square = [&](column which, auto kernel, dim3 blocks) {
      time(result, which,
           [&] { kernel<<<blocks, dim3(32, 8)>>>(side, square(in, side), square(out, side)); });
    };
    time_on_square(kStencil, kernels.stencil, dim3(side / 32, side / 8));
    time_on_square(kTranspose, kernels.transpose, dim3(side / 32, side / 32));
    time_on_square(kNormalize, kernels.normalize, dim3(1, side / 8));
    time_on_square(kBlur, kernels.blur, dim3(side / 32, side / 8));
    time_on_square(kColumnSums, kernels.column_sums, dim3(side / 32, kColumnParts / 8));
    const auto multiply = [&](const sparse_pattern& pattern) {
      const auto entries = static_cast<int>(pattern.columns.size());
      kernels.spmv<<<rows / kBlock, kBlock>>>(
          rows, A::vector(pattern.starts.data(), rows + 1), A::vector(pattern.columns.data(), entries),
          A::vector(in, entries), A::vector(in, rows), A::vector(out, rows));
    };
    time(result, kShortRows, [&] { multiply(short_rows_); });
    time(result, kLongRows, [&] { multiply(long_rows_); });
    time(result, kMatmul,
         [&] { kernels.matmul<<<tiles(m), tile>>>(m, square(in, m), square(in, m), square(out, m)); });
    time(result, kTiledMatmul,
         [&] { tiled_matmul<A><<<tiles(m), tile>>>(m, square(in, m), square(in, m), square(out, m)); });
    return result;
  }

 private:
  template <class Launch>
  void time(measurement& result, column kernel, const Launch& launch) {
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    WC_CUDA(cudaEventCreate(&start));
    WC_CUDA(cudaEventCreate(&stop));
    WC_CUDA(cudaMemset(output_.data(), 0, output_.size_bytes()));
    launch();
    std::vector<float> samples(size_.repeats);
    for (float& sample : samples) {
      WC_CUDA(cudaEventRecord(start));
      launch();
      WC_CUDA(cudaEventRecord(stop));
      wc::synchronize();
      WC_CUDA(cudaEventElapsedTime(&sample, start, stop));
    }
    WC_CUDA(cudaGetLastError());
    WC_CUDA(cudaEventDestroy(start));
    WC_CUDA(cudaEventDestroy(stop));
    std::sort(samples.begin(), samples.end());
    result.milliseconds[kernel] = samples[samples.size() / 2];
    result.digests[kernel] = digest_of(output_.to_host());
  }

  sizes size_;
  wc::buffer<float> input_;
  wc::buffer<float> output_;
  sparse_pattern short_rows_;
  sparse_pattern long_rows_;
};

bool time_under_sanitizer(const std::string& program, times& milliseconds) {
  const std::string command = "compute-sanitizer --log-file /dev/null '" + program + "' --unchecked-once";
  FILE* output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  if (output == nullptr) return false;
  const bool complete = std::fread(&milliseconds, sizeof milliseconds, 1, output) == 1;
  return pclose(output) == 0 && complete;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "--unchecked-once") {
    sizes once = kFull;
    once.repeats = 1;
    const times milliseconds = workload(once).run<plain_arrays<false>>().milliseconds;
    return std::fwrite(&milliseconds, sizeof milliseconds, 1, stdout) == 1 ? 0 : 1;
  }
  if (argc > 2 || (!mode.empty() && mode != "--small")) {
    std::fprintf(stderr, "usage: %s [--small]\n", argv[0]);
    return 2;
  }

  workload work(mode.empty() ? kFull : kSmall);
  const measurement unchecked = work.run<plain_arrays<false>>();
  const std::pair<const char*, measurement> forms[] = {
      {"`assert`", work.run<plain_arrays<true>>()},
      {"views, as first written", work.run<view_arrays>()},
      {"views, fastest form",
       work.run<view_arrays>({narrowed_stencil, narrowed_spmv, narrowed_matmul, narrowed_transpose,
                              narrowed_normalize, narrowed_blur, narrowed_column_sums})}};
  for (const auto& [name, form] : forms) {
    if (form.digests != unchecked.digests) {
      std::fprintf(stderr, "%s: the results differ from the unchecked kernels'\n", name);
      return 1;
    }
  }
  if (!mode.empty()) return 0;

  cudaDeviceProp device{};
  WC_CUDA(cudaGetDeviceProperties(&device, 0));
  std::vector<std::pair<const char*, times>> columns;
  for (const auto& [name, form] : forms) columns.emplace_back(name, form.milliseconds);
  if (times sanitized{}; time_under_sanitizer(argv[0], sanitized)) {
    columns.emplace_back("compute-sanitizer memcheck", sanitized);
  } else {
    std::printf("\nskipped: compute-sanitizer is not on PATH, or could not run here\n");
  }
  print_table(device.name, unchecked.milliseconds, columns);
}
