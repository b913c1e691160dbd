#pragma once

#include <cuda_runtime_api.h>

struct three_arrays {
  float* data[3];
  long long sizes[3];
};

void launch_without_library(const three_arrays& arrays, cudaStream_t stream);
