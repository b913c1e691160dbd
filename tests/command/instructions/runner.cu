// runner FATBIN OPERANDS RESULTS: for each line "KERNEL THREADS BYTES" of its input, runs one block of that
// kernel and appends what it wrote to RESULTS.
#include <fstream>
#include <iostream>
#include <iterator>
#include <list>
#include <string>
#include <vector>

// Code that was generated after this program was built is registered as nvcc's own is.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void** __cudaRegisterFatBinary(void* wrapper);
extern "C" void __cudaRegisterFatBinaryEnd(void** module);
extern "C" void __cudaRegisterFunction(void** module, const char* handle, char* symbol, const char* name,
                                       int limit, uint3*, uint3*, dim3*, dim3*, int*);
// NOLINTEND(bugprone-reserved-identifier)

__global__ void nothing() {}

struct Probe {
  std::string kernel;
  unsigned threads = 0;
  size_t bytes = 0;
};

std::string contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

int main(int /*argc*/, char** argv) {
  static const std::string* const fatbin = new std::string(contents_of(argv[1]));
  static struct {
    int magic = 0x466243B1;
    int version = 1;
    const void* data = fatbin->data();
    const void* unused = nullptr;
  } wrapper;
  void** module = __cudaRegisterFatBinary(&wrapper);
  std::list<Probe> probes;
  for (Probe next; std::cin >> next.kernel >> next.threads >> next.bytes;) {
    char* name = probes.emplace_back(next).kernel.data();
    __cudaRegisterFunction(module, name, name, name, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  __cudaRegisterFatBinaryEnd(module);

  const std::string operands = contents_of(argv[2]);
  std::vector<char> results(1 << 18);
  void* in = nullptr;
  void* out = nullptr;
  cudaMalloc(&in, operands.size());
  cudaMalloc(&out, results.size());
  cudaMemcpy(in, operands.data(), operands.size(), cudaMemcpyHostToDevice);
  std::ofstream file(argv[3], std::ios::binary);
  for (const Probe& probe : probes) {
    void* arguments[] = {&in, &out};
    cudaMemset(out, 0, probe.bytes);
    cudaLaunchKernel(static_cast<const void*>(probe.kernel.data()), 1, probe.threads, arguments, 0, nullptr);
    cudaMemcpy(results.data(), out, probe.bytes, cudaMemcpyDeviceToHost);
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
      std::cerr << probe.kernel << ": " << cudaGetErrorString(error) << '\n';
      return 1;
    }
    file.write(results.data(), probe.bytes);
  }
}
