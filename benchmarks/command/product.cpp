// Prints the processor time of a product of floats through cuBLAS, with every check, and in Eigen alone.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

#include "api/arithmetic/eigen/kernels.hpp"

namespace {

constexpr int kOrder = 1024;

template <class Work>
double seconds_for(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

float* upload(const std::vector<float>& values) {
  float* pointer = nullptr;
  cudaMalloc(&pointer, values.size() * sizeof(float));
  cudaMemcpy(pointer, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  return pointer;
}

}  // namespace

int main() {
  const std::vector<float> a(kOrder * kOrder, 0.5F);
  const std::vector<float> b(a.size(), 2);
  std::vector<float> c(a.size());
  const float one = 1;
  const float zero = 0;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  const float* device_a = upload(a);
  const float* device_b = upload(b);
  float* device_c = upload(c);
  double checked = 1e9;
  double alone = 1e9;
  // In turns, since a shared machine's speed drifts.
  for (int round = 0; round < 15; ++round) {
    checked = std::min(checked, seconds_for([&] {
                         cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kOrder, kOrder, kOrder, &one, device_a,
                                     kOrder, device_b, kOrder, &zero, device_c, kOrder);
                         cudaDeviceSynchronize();
                       }));
    alone = std::min(alone, seconds_for([&] {
                       warpcheck::math::product_kernels().set({kOrder, kOrder, kOrder}, {a.data(), kOrder},
                                                              {b.data(), kOrder}, c.data());
                     }));
  }
  std::vector<float> result(c.size());
  cudaMemcpy(result.data(), device_c, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
  std::printf("%f %f\n", checked, alone);
  return result == c ? 0 : 1;
}
