// Takes a job and a count, and prints the seconds that the job took.
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

__global__ void touch(int* out, size_t mask) {
  out[(size_t{blockIdx.x} * blockDim.x + threadIdx.x) & mask] = 1;
}
__global__ void nothing() {}

int main(int argc, char** argv) {
  if (argc < 3) return cudaFree(nullptr);
  const std::string job = argv[1];
  const size_t count = std::stoul(argv[2]);
  int* out = nullptr;
  cudaMalloc(&out, (job == "elements" ? count : 32) * sizeof(int));
  std::vector<int*> pointers(job == "allocations" ? count : 0);
  const auto start = std::chrono::steady_clock::now();
  if (job == "elements" || job == "faults")
    touch<<<count / 256, 256>>>(job == "faults" ? nullptr : out, SIZE_MAX);
  if (job == "blocks") nothing<<<count, 32>>>();
  for (size_t launch = 0, end = job == "launches" ? count : 0; launch < end; ++launch)
    touch<<<1, 32>>>(out, 31);
  for (int*& pointer : pointers) cudaMalloc(&pointer, 256);
  for (int* pointer : pointers) cudaFree(pointer);
  cudaDeviceSynchronize();
  std::printf("%.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
