// CUB's device radix sort: a large body of real PTX, much of it inline assembly. It is compiled, not run.
#include <cub/device/device_radix_sort.cuh>

cudaError_t sort_pairs(void* storage, size_t& size, cub::DoubleBuffer<float>& keys,
                       cub::DoubleBuffer<int>& values, int count) {
  return cub::DeviceRadixSort::SortPairs(storage, size, keys, values, count);
}
