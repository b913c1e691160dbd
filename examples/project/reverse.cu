// Reverses an array through shared memory. With an argument it leaves out the barrier.
#include <vector>

#include <warpcheck/warpcheck.hpp>

namespace wc = warpcheck;

__global__ void reverse(wc::view<int> values, bool has_barrier) {
  __shared__ int staged[3];
  staged[threadIdx.x] = values[threadIdx.x];
  if (has_barrier) __syncthreads();
  values[threadIdx.x] = staged[2 - threadIdx.x];
}

int main(int argc, char** /*argv*/) {
  wc::buffer<int> values(std::vector{1, 2, 3});
  reverse<<<1, 3>>>(values, argc == 1);
  return values.to_host() == std::vector{3, 2, 1} ? 0 : 1;
}
