// The program whose report and suppressions are stored beside it.
#include <cassert>
__global__ void overrun(float* out, int n) { out[threadIdx.x + n] = 1; }
__global__ void race(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = tile[63 - threadIdx.x];
}
template <class T>
__global__ void branch_on(const T* in, T* out) {
  if (*in > 3) *out = 1;
}
__global__ void check(int value) { assert(value > 0); }

int main() {
  float* values = nullptr;
  int* words = nullptr;
  cudaMalloc(&values, 32 * sizeof(float));
  cudaMalloc(&words, 64 * sizeof(int));
  overrun<<<2, 32>>>(values, 4);
  branch_on<<<1, 1>>>(words, words + 1);
  race<<<1, 64>>>(words);
  cudaSetDevice(9);
  cudaFree(values + 1);
  race<<<1, 2048>>>(words);
  check<<<1, 2>>>(0);
}
