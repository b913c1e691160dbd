#include <map>

#include "../upload.cuh"
#include "problems.hpp"
// Its macros come last.
#include "kernels.h"

struct Cuda {
  explicit Cuda(const Problem& given) : problem(given) {}

  void clear() const {
    cudaMemset(out, 0, problem.out.size() * sizeof(float));
    cudaDeviceSynchronize();
  }

  void run() const {
    static const std::map<std::string, decltype(&saxpy)> kernels{
        {"saxpy", saxpy},         {"stencil", stencil}, {"matmul", matmul},        {"reduction", reduction},
        {"histogram", histogram}, {"sparse", sparse},   {"mandelbrot", mandelbrot}};
    const dim3 block(problem.block[0], problem.block[1]);
    const dim3 grid(problem.threads[0] / block.x, problem.threads[1] / block.y);
    const auto kernel = kernels.at(problem.name);
    kernel<<<grid, block>>>(a, b, indices, out, problem.n);
    cudaDeviceSynchronize();
  }

  std::vector<float> result() const {
    std::vector<float> values(problem.out.size());
    cudaMemcpy(values.data(), out, values.size() * sizeof(float), cudaMemcpyDeviceToHost);
    return values;
  }

  const Problem& problem;
  float* a = upload(problem.a);
  float* b = upload(problem.b);
  int* indices = upload(problem.indices);
  float* out = upload(problem.out);
};

int main(int /*argc*/, char** argv) { return run_benchmark<Cuda>(argv); }
