// Two bad row numbers are reported, and then the same queue runs the corrected input. Run it in this folder.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <cstdio>

#include <warpcheck/opencl.hpp>

namespace wc = warpcheck;

int main() {
  const cl::Context context(CL_DEVICE_TYPE_ALL);
  const cl::CommandQueue queue(context);
  const cl::Kernel kernel(cl::Program(wc::opencl::build_file(context, "gather.cl")), "gather");
  std::vector<float> halves(7 * 3, 0.5F);
  const cl::Buffer table(queue, halves.begin(), halves.end(), true);

  const auto gather = [&](std::vector<int> numbers) {
    const cl::Buffer rows(queue, numbers.begin(), numbers.end(), true);
    const cl::Buffer out(context, CL_MEM_WRITE_ONLY, numbers.size() * sizeof(float));
    wc::opencl::launch(queue, kernel, {numbers.size()}, table, rows, out);
    return wc::opencl::read<float>(queue, out);
  };
  try {
    gather({6, -3, 7});
  } catch (const wc::kernel_error& error) {
    std::puts(error.what());
  }
  std::printf("row 6 starts with %g\n", gather({6, 0, 0})[0]);
}
