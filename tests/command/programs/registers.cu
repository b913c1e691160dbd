// Prints what the runtime says of a kernel that needs many registers, and launches it. It fails if it notices
// that a child process has come or gone meanwhile.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

constexpr int kWords = 96;

__device__ __forceinline__ void stir(unsigned* words, int rounds) {
  unsigned state[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) state[i] = words[i];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < kWords; ++i) state[i] *= state[(i + 37) % kWords] + threadIdx.x;
  }
  unsigned sum = 0;
#pragma unroll
  for (const unsigned word : state) sum += word;
  words[kWords + threadIdx.x] = sum;
}

__global__ void unbounded(unsigned* words, int rounds) { stir(words, rounds); }
__global__ void __launch_bounds__(1024) bounded(unsigned* words, int rounds) { stir(words, rounds); }

volatile sig_atomic_t has_seen_child = 0;

int main(int /*argc*/, char** argv) {
  signal(SIGCHLD, [](int) { has_seen_child = 1; });
  unsigned* words = nullptr;
  cudaMalloc(&words, (kWords + 1024) * sizeof(unsigned));
  cudaMemset(words, 0, kWords * sizeof(unsigned));
  const int free_descriptor = dup(0);
  close(free_descriptor);

  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, unbounded);
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, unbounded, 96, 0);
  bounded<<<1, 1024>>>(words, 1);
  const auto extra_threads = static_cast<int>(std::strtol(argv[1], nullptr, 10));
  unbounded<<<1, attributes.maxThreadsPerBlock + extra_threads>>>(words, 1);
  printf("%d %d %d %s\n", attributes.numRegs, attributes.maxThreadsPerBlock, blocks,
         cudaGetErrorName(cudaGetLastError()));
  const bool is_disturbed =
      has_seen_child != 0 || waitpid(-1, nullptr, WNOHANG | __WALL) != -1 || dup(0) != free_descriptor;
  return is_disturbed ? 3 : 0;
}
