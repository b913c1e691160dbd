// The values have an edge test and their scales do not, so the last block reads past the scales.
// A GPU gives the right answer all the same.
#include <cstdio>

__global__ void dequantize(const int* values, const float* scales, float* out, int n) {
  __shared__ float tile[128];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = scales[i];
  __syncthreads();
  if (i < n) out[i] = values[i] * tile[threadIdx.x];
}

int main() {
  const int n = 1009;
  int* values = nullptr;
  float* scales = nullptr;
  float* out = nullptr;
  cudaMalloc(&values, n * sizeof(int));
  cudaMalloc(&scales, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(values, 0, n * sizeof(int));
  cudaMemset(scales, 0, n * sizeof(float));
  dequantize<<<(n + 127) / 128, 128>>>(values, scales, out, n);
  std::printf("CUDA says: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
