// Kernels that are as wrong as can be. Prints the error of the launch, and whether the host's memory is
// intact.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <vector>

constexpr int kThreads = 4096;

__global__ void scribble(const uint64_t* addresses, int* valid) {
  __shared__ int tile[32];
  volatile int local[4] = {};
  const uint64_t address = addresses[blockIdx.x * blockDim.x + threadIdx.x];
  *reinterpret_cast<volatile char*>(address) = 0;
  *reinterpret_cast<int4*>(address & ~15) = {};
  atomicExch(reinterpret_cast<int*>(address), 0);
  static_cast<volatile int*>(tile)[address] = local[address >> 8];
  local[address] = valid[address >> 16];
  asm volatile("st.global.u32 [%0], 0; st.shared.u32 [%0], 0; st.local.u32 [%0], 0;" ::"l"(address));
  asm volatile("cp.async.ca.shared.global [%0], [%0], 16; cp.async.wait_all;" ::"l"(address));
}

__global__ void misuse_services(const uint64_t* addresses) {
  const uint64_t address = addresses[blockIdx.x * blockDim.x + threadIdx.x];
  free(reinterpret_cast<void*>(address));
  free(malloc(address));
  surf2Dwrite(tex2D<int>(address, 0, 0), address, 0, 0);
  if (threadIdx.x == 0) printf("%.0s", reinterpret_cast<const char*>(address));
}

__global__ void jump(const uint64_t* addresses) { reinterpret_cast<void (*)()>(addresses[threadIdx.x])(); }

// NOLINTNEXTLINE(misc-no-recursion)
__device__ __noinline__ int descend(int depth) {
  volatile int frame[20'000];
  frame[depth & 1023] = depth;
  return depth < 0 ? 0 : descend(depth + 1) + frame[depth & 1023];
}
__global__ void recurse(int* out) { *out = descend(0); }

__global__ void take_stack(int* out, size_t bytes) { *out = *static_cast<volatile int*>(alloca(bytes)); }

__global__ void touch_each_line(char* data) {
  data[(size_t{blockIdx.x} * blockDim.x + threadIdx.x) * 128] = 1;
}

// Random ones, ones near an allocation, and ones in every mapping of the process, the device's own among
// them.
std::vector<uint64_t> wild_addresses(std::vector<uint64_t> near, unsigned seed) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) near.push_back(std::stoull(line, nullptr, 16));
  std::mt19937_64 random(seed);
  std::vector<uint64_t> addresses(kThreads);
  for (uint64_t& address : addresses) {
    const uint64_t distance = random() >> random() % 64;
    address = random() % 4 == 0 ? distance : near[random() % near.size()] + distance % 4096;
  }
  return addresses;
}

int main(int /*argc*/, char** argv) {
  const std::string how = argv[1];
  const std::vector<char> host(4096, 7);
  int* valid = nullptr;
  uint64_t* addresses = nullptr;
  cudaMalloc(&valid, 64);
  cudaMalloc(&addresses, kThreads * sizeof(uint64_t));
  std::vector<uint64_t> near(20, reinterpret_cast<uint64_t>(host.data()));
  near.resize(40, reinterpret_cast<uint64_t>(valid));
  cudaMemcpy(addresses, wild_addresses(near, std::stoul(argv[2])).data(), kThreads * sizeof(uint64_t),
             cudaMemcpyHostToDevice);

  if (how == "addresses") scribble<<<kThreads / 64, 64>>>(addresses, valid);
  if (how == "services") misuse_services<<<kThreads / 64, 64>>>(addresses);
  if (how == "jump") jump<<<1, 64>>>(addresses);
  if (how == "recursion") recurse<<<1000, 1024>>>(valid);
  if (how == "stack") take_stack<<<1000, 1024>>>(valid, size_t{1} << 31);
  if (how == "shared") jump<<<1, 1, size_t{1} << 30>>>(addresses);
  if (how == "memory") {
    while (cudaMalloc(&valid, size_t{1} << 28) == cudaSuccess) {
    }
  }
  if (how == "shadows") {
    constexpr size_t kSize = 100 << 20;
    char* data = nullptr;
    cudaMalloc(&data, kSize);
    touch_each_line<<<kSize / 128 / 256, 256>>>(data);
  }
  const cudaError_t refusal = cudaGetLastError();
  const cudaError_t error = refusal != cudaSuccess ? refusal : cudaDeviceSynchronize();
  std::printf("%s, host %s\n", cudaGetErrorName(error),
              std::count(host.begin(), host.end(), 7) == 4096 ? "intact" : "damaged");
}
