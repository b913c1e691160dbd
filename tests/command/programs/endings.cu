// Makes one fault, and then ends in the way that its argument names.
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include <sys/wait.h>

__global__ void store(int* out, int index) { out[index] = 1; }
__global__ void greet(const char* name) { printf("%s %d %5.2f %llx|\n", name, threadIdx.x, 1.5, 255ULL); }
__global__ void asserts(int value) { assert(value > 0); }
__global__ void unsupported(unsigned* out) { asm("mov.u32 %0, %%pm0;" : "=r"(*out)); }
__global__ void store_for_ever(volatile int* out) {
  out[1] = 1;
  for (int count = 0;; ++count) out[0] = count;
}

void on_signal(int /*signal*/) { _exit(42); }

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  if (how == "handler") std::signal(SIGSEGV, on_signal);
  int* out = nullptr;
  cudaMalloc(&out, sizeof(int));
  if (how == "clean") {
    store<<<1, 1>>>(out, 0);
    for (int index = 2; index < argc; ++index) std::printf("[%s]", argv[index]);
    return 7;
  }
  if (how == "print") {
    cudaMemcpy(out, "hey", 4, cudaMemcpyHostToDevice);
    greet<<<1, 2>>>(reinterpret_cast<char*>(out));
    return cudaDeviceSynchronize();
  }
  if (how == "assert") {
    asserts<<<1, 1>>>(0);
    const cudaError_t first = cudaDeviceSynchronize();
    std::printf("%s %s\n", cudaGetErrorName(first), cudaGetErrorName(cudaMalloc(&out, 4)));
    return 0;
  }
  if (how == "instruction") unsupported<<<1, 1>>>(reinterpret_cast<unsigned*>(out));
  if (how == "call") {
    cudaIpcMemHandle_t handle;
    cudaIpcGetMemHandle(&handle, out);
  }
  if (how == "interrupt") {
    store_for_ever<<<1, 1>>>(out);
    std::puts("running");
    std::fflush(stdout);
    return cudaDeviceSynchronize();
  }
  if (how == "thread") {
    std::thread([&] { store<<<1, 1>>>(out, 1); }).join();
    return 0;
  }
  store<<<1, 1>>>(out, 1);
  if (how == "fork") {
    if (fork() == 0) std::exit(cudaMalloc(&out, 4) == cudaErrorInitializationError ? 0 : 1);
    int status = 0;
    wait(&status);
    std::printf("child %d, parent %d\n", status, cudaDeviceSynchronize());
  }
  if (how == "_exit") _exit(0);
  if (how == "abort") std::abort();
  if (how == "handler" || how == "crash") *static_cast<volatile int*>(nullptr) = 0;
}
