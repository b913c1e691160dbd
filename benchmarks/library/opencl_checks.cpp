// Times five OpenCL kernels with and without checks on the first device, and checks that both forms compute
// the same. `--small` does only the latter.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <algorithm>

#include <warpcheck/opencl.hpp>

#include "problems.hpp"

namespace {

namespace ocl = warpcheck::opencl;

constexpr int kTile = 16;

class workload {
 public:
  explicit workload(sizes size) : size_(size) {}

  std::string device_name() const { return queue_.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_NAME>(); }

  measurement run(const std::string& path, const std::string& options) {
    const cl::Program program(ocl::build_file(context_, path, options));
    const int n = size_.vector;
    const int rows = size_.sparse_rows;
    const int m = size_.matrix;
    measurement result;
    time(result, kSaxpy, {program, "saxpy"}, {n, kBlock}, n, 2.0F, input_, output_);
    time(result, kStencil, {program, "stencil"}, {{size_.grid, size_.grid}, {32, 8}}, size_.grid, input_,
         output_);
    for (const auto& [kernel, length] : {std::pair(kShortRows, kShortRow), std::pair(kLongRows, kLongRow)}) {
      const band pattern = random_band(rows, length);
      time(result, kernel, {program, "spmv"}, {rows, kBlock}, rows, buffer_of(pattern.starts),
           buffer_of(pattern.columns), input_, input_, output_);
    }
    const ocl::range tiles{{m, m}, {kTile, kTile}};
    time(result, kMatmul, {program, "matmul"}, tiles, m, input_, input_, output_);
    time(result, kTiledMatmul, {program, "tiled_matmul"}, tiles, m, input_, input_, output_);
    return result;
  }

 private:
  template <class T>
  cl::Buffer buffer_of(std::vector<T> values) const {
    return {context_, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T), values.data()};
  }

  template <class... Arguments>
  void time(measurement& result, column place, const cl::Kernel& kernel, const ocl::range& items,
            const Arguments&... arguments) {
    queue_.enqueueFillBuffer(output_, 0.0F, 0, size_.vector * sizeof(float));
    ocl::launch(queue_, kernel, items, arguments...);
    std::vector<double> samples(size_.repeats);
    for (double& sample : samples) {
      cl::Event done;
      ocl::enqueue(queue_, kernel, items, {}, &done());
      ocl::synchronize(queue_);
      sample = 1e-6 * static_cast<double>(done.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                          done.getProfilingInfo<CL_PROFILING_COMMAND_START>());
    }
    std::sort(samples.begin(), samples.end());
    result.milliseconds[place] = samples[samples.size() / 2];
    result.digests[place] = digest_of(ocl::read<float>(queue_, output_));
  }

  sizes size_;
  cl::Context context_{CL_DEVICE_TYPE_ALL};
  cl::CommandQueue queue_{context_, CL_QUEUE_PROFILING_ENABLE};
  cl::Buffer input_ = buffer_of(small_integers(size_.vector));
  cl::Buffer output_{context_, CL_MEM_READ_WRITE, size_.vector * sizeof(float)};
};

}  // namespace

int main(int argc, char** argv) {
  const bool is_small = argc == 3 && std::string_view(argv[2]) == "--small";
  if (argc != 2 && !is_small) {
    std::fprintf(stderr, "usage: %s PATH/TO/kernels.cl [--small]\n", argv[0]);
    return 2;
  }
  workload work(is_small ? kSmall : kFull);
  const measurement unchecked = work.run(argv[1], "-DWC_DISABLE_CHECKS");
  const measurement checked = work.run(argv[1], "");
  // A macro that could hide a `return` has the effect of an #include.
  const measurement at_once = work.run(argv[1], "-DLEAVE=return");
  if (checked.digests != unchecked.digests || at_once.digests != unchecked.digests) {
    std::fprintf(stderr, "the results differ from the unchecked kernels'\n");
    return 1;
  }
  if (is_small) return 0;
  print_table(work.device_name().c_str(), unchecked.milliseconds,
              {{"checked", checked.milliseconds}, {"checked, reporting at once", at_once.milliseconds}});
}
