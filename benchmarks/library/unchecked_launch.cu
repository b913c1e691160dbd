// The baseline has a file to itself, because the library sees every `<<<>>>` in a file that includes it.
#include "unchecked_launch.hpp"

static __global__ void take_three(three_arrays /*arrays*/) {}

void launch_without_library(const three_arrays& arrays, cudaStream_t stream) {
  take_three<<<1, 32, 0, stream>>>(arrays);
}
