// Line numbers matter to the tests of coverage.
#include <cstdlib>

__global__ void split(int* out, unsigned count) {
  if (threadIdx.x < count) {
    atomicAdd(out, 1);
  }
}

__global__ void never_launched(int* out) { *out = 2; }

__global__ void first(int* out) { out[1] = 1; }
__global__ void second(int* out, int index) { out[index] += 1; }

// With an argument, the last three launches go out of bounds.
int main(int argc, char** /*argv*/) {
  int* out = nullptr;
  cudaMalloc(&out, 2 * sizeof(int));
  cudaMemset(out, 0, sizeof(int));
  split<<<2, 32>>>(out, 5);
  first<<<1, 1>>>(out);
  second<<<1, 1>>>(out, 1);
  if (argc == 1) return 0;
  first<<<1, 1>>>(out + 1);
  for (int round = 0; round < 2; ++round) second<<<1, 1>>>(out, 2);
}
