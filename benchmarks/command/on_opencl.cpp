#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fstream>

#include <CL/opencl.hpp>

#include "problems.hpp"

template <class T>
cl::Buffer upload(const std::vector<T>& values) {
  cl::Buffer buffer(CL_MEM_READ_WRITE, values.size() * sizeof(T));
  cl::enqueueWriteBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(T), values.data());
  return buffer;
}

struct OpenCl {
  explicit OpenCl(const Problem& given) : problem(given) {
    std::ifstream file(KERNELS_FILE);
    kernel = cl::Kernel(cl::Program(std::string(std::istreambuf_iterator<char>(file), {}), true),
                        problem.name.c_str());
    for (cl_uint index = 0; index < buffers.size(); ++index) kernel.setArg(index, buffers[index]);
    kernel.setArg(buffers.size(), problem.n);
  }

  void clear() const {
    cl::enqueueWriteBuffer(buffers[3], CL_TRUE, 0, problem.out.size() * sizeof(float), problem.out.data());
  }

  void run() const {
    const cl::CommandQueue queue = cl::CommandQueue::getDefault();
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, {problem.threads[0], problem.threads[1]},
                               {problem.block[0], problem.block[1]});
    queue.finish();
  }

  std::vector<float> result() const {
    std::vector<float> values(problem.out.size());
    cl::enqueueReadBuffer(buffers[3], CL_TRUE, 0, values.size() * sizeof(float), values.data());
    return values;
  }

  const Problem& problem;
  std::array<cl::Buffer, 4> buffers{upload(problem.a), upload(problem.b), upload(problem.indices),
                                    upload(problem.out)};
  cl::Kernel kernel;
};

int main(int /*argc*/, char** argv) {
  const int status = run_benchmark<OpenCl>(argv);
  // Oclgrind is gone by the time that the bindings release their default context.
  std::fflush(stdout);
  std::_Exit(status);
}
