// Under --gpu, this gives each of PyTorch's tensors bounds of its own, while its caching allocator works as
// usual.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <utility>

#include "gpu/driver.hpp"
#include "gpu/pools.hpp"

namespace warpcheck::pytorch {
namespace {

constexpr const char* kReportSymbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* kAllocatorSymbol = "_ZN3c104cuda20CUDACachingAllocator9allocatorE";
constexpr int8_t kCudaDevice = 1;

// As c10::DataPtr, which its destructor keeps from being returned in registers.
struct DataPointer {
  ~DataPointer() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.

  void* data;
  std::array<void*, 3> rest;
};
using Allocate = DataPointer (*)(void* allocator, size_t size);

Allocate original_allocate;
thread_local size_t requested_size;

// The allocator tells the profiler only the size that it has rounded up.
DataPointer allocate(void* allocator, size_t size) {
  struct Request {
    ~Request() { requested_size = 0; }
  } const request;
  requested_size = size;
  return original_allocate(allocator, size);
}

void* symbol_in(const char* library, const char* symbol) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  return handle != nullptr ? gpu::next_dlsym(handle, symbol) : nullptr;
}

}  // namespace

#pragma GCC visibility push(default)

// Returns whether PyTorch is as expected. `allocate` comes after the two destructors in every c10::Allocator.
extern "C" bool warpcheck_follow_pytorch_pool() {
  void* variable = symbol_in("libc10_cuda.so", kAllocatorSymbol);
  if (variable == nullptr || symbol_in("libc10.so", kReportSymbol) == nullptr) return false;
  if (original_allocate != nullptr) return true;
  Allocate* slot = **static_cast<Allocate***>(variable) + 2;
  const uintptr_t page = reinterpret_cast<uintptr_t>(slot) / getpagesize() * getpagesize();
  if (mprotect(reinterpret_cast<void*>(page), getpagesize(), PROT_READ | PROT_WRITE) != 0) return false;
  original_allocate = std::exchange(*slot, allocate);
  return true;
}

// The allocator calls this for each block that it hands out, and with a negative size for each that it takes
// back.
void report_memory_usage(void* block, int64_t size, size_t allocated, size_t reserved,
                         uint16_t device) asm("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_memory_usage(void* block, int64_t size, size_t allocated, size_t reserved, uint16_t device) {
  static auto* const original =
      reinterpret_cast<decltype(&report_memory_usage)>(symbol_in("libc10.so", kReportSymbol));
  if (static_cast<int8_t>(device) == kCudaDevice && size > 0) {
    // A program in C++ has no adapter to do this.
    [[maybe_unused]] static const bool follows = warpcheck_follow_pytorch_pool();
    const size_t requested = std::exchange(requested_size, 0);
    gpu::mark_allocated(gpu::Divider::framework, block,
                        requested != 0 && std::cmp_less(requested, size) ? requested : size);
  } else if (static_cast<int8_t>(device) == kCudaDevice) {
    gpu::mark_freed(block);
  }
  if (original != nullptr) original(block, size, allocated, reserved, device);
}

#pragma GCC visibility pop

}  // namespace warpcheck::pytorch
