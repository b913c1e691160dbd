// Faults whose reports show the variables behind them. The argument picks one.
#include <cassert>

__device__ float element(const float* matrix, int offset) { return matrix[offset]; }

__global__ void sum_row(const float* matrix, int stride, float* out) {
  const int row = static_cast<int>(threadIdx.x);
  const int unrelated = stride * 3;
  const int start = row * stride;
  float sum = 0;
  for (int column = 0; column < 3; ++column) sum += element(matrix, start + column);
  out[row] = sum + static_cast<float>(unrelated);
}

template <class T>
__global__ void check_limit(T limit) {
  const T half = static_cast<T>(threadIdx.x) / 2;
  assert(half < limit);
}

int main(int /*count*/, char** arguments) {
  float* memory[2]{};
  for (float*& array : memory) {
    cudaMalloc(&array, 289 * sizeof(float));
    cudaMemset(array, 0, 289 * sizeof(float));
  }
  if (*arguments[1] == 'i') sum_row<<<1, 8>>>(memory[0], 41, memory[1]);
  if (*arguments[1] == 'c') check_limit<<<1, 4>>>(1.25F);
  cudaDeviceSynchronize();
}
