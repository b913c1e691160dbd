// Prints the order in which the warps of a grid happened to run.
#include <cstdio>

__device__ int next_ticket;
__managed__ int holders[64];

__global__ void take_ticket() {
  if (threadIdx.x % 32 == 0) holders[atomicAdd(&next_ticket, 1)] = blockIdx.x * 4 + threadIdx.x / 32;
}

int main() {
  take_ticket<<<16, 128>>>();
  cudaDeviceSynchronize();
  for (const int holder : holders) std::printf("%d ", holder);
}
