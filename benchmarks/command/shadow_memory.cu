// Takes a way of touching device memory and a number of megabytes, and prints the process's peak memory in
// bytes.
#include <sys/resource.h>

#include <cstdio>
#include <string>

__device__ size_t own_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__global__ void write(T* data) {
  data[own_index()] = 1;
}

// Each word is read by several blocks. With a fence in the kernel, the most records are kept.
template <bool HasFence>
__global__ void read_widely(int* data, size_t count) {
  int sum = 0;
  for (int step = 0; step < 6; ++step) sum += data[(own_index() + step * 1009) % count];
  if (HasFence && sum != 0) __threadfence();
  if (sum != 0) data[0] = sum;
}

__global__ void count_with_release(int* data) {
  __threadfence();
  atomicAdd(&data[own_index()], 1);
}

int main(int /*argc*/, char** argv) {
  const std::string way = argv[1];
  const size_t bytes = std::stoul(argv[2]) << 20;
  const size_t count = bytes / sizeof(int);
  int* data = nullptr;
  cudaMalloc(&data, bytes);
  if (way != "untouched") cudaMemset(data, 0, bytes);
  if (way == "words") write<<<count / 256, 256>>>(data);
  if (way == "bytes") write<<<bytes / 256, 256>>>(reinterpret_cast<char*>(data));
  if (way == "shared-reads") read_widely<false><<<count / 256, 256>>>(data, count);
  if (way == "fenced-reads") read_widely<true><<<count / 256, 256>>>(data, count);
  if (way == "releases") count_with_release<<<count / 256, 256>>>(data);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss * 1024);
}
