// Built twice, each time with a CUDA runtime of its own: as a library to link, and as one to load.
#include <warpcheck/check.hpp>

static __global__ void library_kernel(int threads) { WC_ASSERT(threadIdx.x >= threads); }

extern "C" __attribute__((visibility("default"))) void fail_in_library(int threads) {
  library_kernel<<<1, 32>>>(threads);
}
