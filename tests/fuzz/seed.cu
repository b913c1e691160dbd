// A little of each kind of PTX syntax, for the fuzzers to start from.
#include <cstdio>

__constant__ float weights[4] = {1, 2, 3, 4};
__device__ int counter = 1;
__device__ int* pointer = &counter;

__device__ __noinline__ int twice(int value) { return 2 * value; }
__device__ int (*function)(int) = twice;

__global__ void __launch_bounds__(64) seed(float4* data, cudaTextureObject_t texture, int count) {
  __shared__ float tile[64];
  extern __shared__ int extra[];
  float local[8] = {};
#pragma unroll 1
  for (int index = 0; index < count; ++index) local[index & 7] += weights[index & 3] * data[index].y;
  tile[threadIdx.x] = __shfl_down_sync(~0U, local[count & 7], 1) + tex1Dfetch<float>(texture, count);
  __syncthreads();
  if (atomicAdd(pointer, function(extra[0])) > 3) printf("%f\n", tile[count]);
  data[threadIdx.x] = {tile[0], tile[1], sqrtf(tile[2]), 0};
}
