// Pointers that lead nowhere, or to the wrong place.
#include <sys/mman.h>

#include <cassert>
#include <csignal>

#include "case.cuh"

__global__ void load_wide(const char* bytes, int* out, int offset) {
  // expect: misaligned "read of 4 bytes in argument 1 (const char*) is not aligned to 4 bytes" "2 bytes past"
  *out = *reinterpret_cast<const int*>(bytes + offset);
}

CASE(misaligned_global) {
  int* out = allocate<int>(1);
  load_wide<<<1, 1>>>(filled<char>(16, 0), out, fixed ? 4 : 2);
  return all_equal(out, 1, 0);
}

__global__ void carve(double* out, int offset) {
  extern __shared__ char arena[];
  auto* values = reinterpret_cast<volatile double*>(arena + offset);
  // expect: misaligned "write of 8 bytes in dynamic shared array `arena`"
  values[0] = 1;
  *out = offset % 8 == 0 ? values[0] : 1;
}

CASE(misaligned_shared) {
  double* out = allocate<double>(1);
  carve<<<1, 1, 32>>>(out, fixed ? 8 : 4);
  return all_equal(out, 1, 1.0);
}

__global__ void stale(int* values) {
  // expect: use-after-free "write of 4 bytes through argument 1 (int*), whose memory has been freed"
  values[threadIdx.x] = 1;
}

CASE(after_later_allocations) {
  int* old = allocate<int>(32);
  // related: freed
  cudaFree(old);
  int* fresh = nullptr;
  for (int round = 0; round < 100; ++round) {
    cudaFree(fresh);
    fresh = allocate<int>(32);
  }
  stale<<<1, 32>>>(fixed ? fresh : old);
  return all_equal(fresh, 32, 1);
}

__global__ void null_argument(int* first, int* second) {
  first[threadIdx.x] = 1;
  // expect: invalid-address "through argument 2 (int*), a null pointer"
  second[threadIdx.x] = 2;
}

CASE(null_pointer) {
  int* second = allocate<int>(32);
  null_argument<<<1, 32>>>(allocate<int>(32), fixed ? second : nullptr);
  return all_equal(second, 32, 2);
}

__global__ void host_argument(const int* in, int* out) {
  // expect: invalid-address "through argument 1 (const int*), a host pointer"
  out[threadIdx.x] = in[threadIdx.x];
}

CASE(host_pointer) {
  const std::vector<int> host(32, 6);
  int* out = allocate<int>(32);
  host_argument<<<1, 32>>>(fixed ? upload(host) : host.data(), out);
  return all_equal(out, 32, 6);
}

CASE(double_free) {
  int* values = allocate<int>(4);
  // related: freed
  cudaFree(values);
  // expect: invalid-free "cudaFree of a 16-byte allocation that has been freed already"
  return cudaFree(fixed ? nullptr : values) == cudaSuccess;
}

CASE(free_of_the_middle) {
  // expect: invalid-free "a pointer to byte 4 of"
  return cudaFree(allocate<int>(4) + (fixed ? 0 : 1)) == cudaSuccess;
}

CASE(free_of_the_wrong_kind) {
  void* pinned = nullptr;
  cudaMallocHost(&pinned, 16);
  // expect: invalid-free "cudaFree cannot free a 16-byte pinned allocation" "cudaFreeHost"
  return (fixed ? cudaFreeHost(pinned) : cudaFree(pinned)) == cudaSuccess;
}

CASE(free_of_host_memory) {
  int host = 0;
  // expect: invalid-free "which CUDA did not allocate"
  return cudaFree(fixed ? allocate<int>(1) : &host) == cudaSuccess;
}

__global__ void free_twice(bool fixed) {
  void* volatile cell = malloc(8);
  free(cell);
  // expect: invalid-free "freed already"
  if (!fixed) free(cell);
}

CASE(double_free_on_the_device) {
  free_twice<<<1, 1>>>(fixed);
  return cudaDeviceSynchronize() == cudaSuccess;
}

CASE(copy_past_the_end) {
  const std::vector<int> host(11);
  // expect: out-of-bounds "cudaMemcpy writes 44 bytes, 4 past the end of a 40-byte allocation"
  return cudaMemcpy(allocate<int>(10), host.data(), fixed ? 40 : 44, cudaMemcpyHostToDevice) == cudaSuccess;
}

// advice: "check the order of the arguments and the direction of a copy"
CASE(copy_with_swapped_arguments) {
  int host = 0;
  int* device = filled(1, 1);
  // expect: invalid-address "a host pointer where a device pointer belongs"
  return cudaMemcpy(&host, device, 4, fixed ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice) == cudaSuccess;
}

CASE(copy_from_freed_memory) {
  int host = 0;
  int* device = filled(1, 1);
  if (!fixed) cudaFree(device);
  // expect: use-after-free "cudaMemcpy reads 4 bytes of memory that has been freed"
  return cudaMemcpy(&host, device, 4, cudaMemcpyDeviceToHost) == cudaSuccess;
}

CASE(fill_past_the_end) {
  // expect: out-of-bounds "cudaMemset writes 41 bytes"
  return cudaMemset(allocate<int>(10), 0, fixed ? 40 : 41) == cudaSuccess;
}

// advice: "copy the data with cudaMemcpy, or allocate it with"
CASE(host_dereference) {
  int* device = filled(1, 1);
  // expect: invalid-address "host code dereferences a device pointer"
  return (fixed ? download(device, 1)[0] : *device) == 1;
}

// Test frameworks and sanitizers set one up.
CASE(host_dereference_with_a_signal_stack) {
  constexpr size_t kSize = size_t{32} << 10;
  char* guarded =
      static_cast<char*>(mmap(nullptr, 33 * kSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  stack_t stack{guarded + 32 * kSize, 0, kSize};
  mprotect(stack.ss_sp, kSize, PROT_READ | PROT_WRITE);
  stack_t earlier;
  sigaltstack(&stack, &earlier);
  int* device = filled(1, 1);
  // expect: invalid-address "host code dereferences a device pointer"
  const int value = fixed ? download(device, 1)[0] : *device;
  sigaltstack(&earlier, nullptr);
  return value == 1;
}

__global__ void nothing() {}

CASE(too_many_threads) {
  // expect: invalid-launch "a block has 2,048 threads, and the limit is 1,024"
  nothing<<<1, dim3(fixed ? 32 : 64, 32)>>>();
  return true;
}

CASE(empty_grid) {
  // expect: invalid-launch "the grid is empty"
  nothing<<<fixed ? 1 : 0, 32>>>();
  return true;
}

CASE(too_much_shared_memory) {
  if (fixed) cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  // expect: invalid-launch "65,536 bytes of dynamic shared memory"
  nothing<<<1, 32, 65536>>>();
  return cudaGetLastError() == cudaSuccess;
}

__global__ void __launch_bounds__(64) bounded() {}

CASE(past_launch_bounds) {
  // expect: invalid-launch "launch bounds allow 64"
  bounded<<<1, fixed ? 64 : 128>>>();
  return true;
}

__global__ void asserts(unsigned n) {
  // expect: assertion "assertion `threadIdx.x < n` failed" "block (0,0,0) thread (40,0,0), and 47 more threads" "asserts(unsigned int)"
  assert(threadIdx.x < n);
}

CASE(assertion) {
  asserts<<<2, 64>>>(fixed ? 64 : 40);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__global__ void traps(unsigned culprit) {
  // expect: trap "thread (5,0,0)"
  if (threadIdx.x == culprit) __trap();
}

CASE(trap) {
  traps<<<1, 32>>>(fixed ? 32 : 5);
  return cudaDeviceSynchronize() == cudaSuccess;
}

__device__ __noinline__ int descend(int depth, int step) {
  if (depth == 0) return 0;
  // expect: stack-overflow "recursion"
  return descend(depth - step, step) * 3 % 7 + 1;
}

__global__ void recurse(int* out, int step) { *out = descend(2, step); }

// advice: "look for recursion that does not end"
CASE(endless_recursion) {
  int* out = allocate<int>(1);
  recurse<<<1, 1>>>(out, fixed ? 1 : 0);
  return all_equal(out, 1, 4);
}
