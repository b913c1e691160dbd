// The part of the C interface that stands in for a framework's pool. The parameters are those of PyTorch's
// pluggable allocator.
#include "device/memory/caching_allocator.hpp"

namespace warpcheck::python {
namespace {

template <class Body>
void with_allocator(const char* name, Body body) {
  using namespace device;
  Call::run({.name = name, .works_in_callback = true},
            [&](Call& call) { body(call, call.platform().state<CachingAllocator>()); });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Null if the size is 0, or the device has no room.
void* warpcheck_allocate(size_t size, int device, uintptr_t stream) {
  void* pointer = nullptr;
  with_allocator("an allocation", [&](auto& call, auto& allocator) {
    pointer = allocator.allocate(call, size, device, {stream});
  });
  return pointer;
}

// For a caller in C++ that does not test the result.
void* warpcheck_allocate_or_throw(size_t size, int device, uintptr_t stream) {
  void* pointer = warpcheck_allocate(size, device, stream);
  if (pointer == nullptr && size != 0)
    throw std::runtime_error("CUDA out of memory. Tried to allocate " + std::to_string(size) + " bytes");
  return pointer;
}

void warpcheck_free(void* pointer, size_t /*size*/, int /*device*/, uintptr_t /*stream*/) {
  with_allocator("the freeing of memory",
                 [&](auto& call, auto& allocator) { allocator.free(call, pointer); });
}

void warpcheck_record_stream(void* pointer, uintptr_t stream) {
  with_allocator("record_stream",
                 [&](auto& /*call*/, auto& allocator) { allocator.note_user(pointer, {stream}); });
}

uint64_t warpcheck_memory_in_use(int device, bool is_peak) {
  uint64_t bytes = 0;
  with_allocator("memory_in_use", [&](auto& call, auto& allocator) {
    const auto& usage = allocator.usage_of(call.checked_device(device));
    bytes = is_peak ? usage.peak : usage.current;
  });
  return bytes;
}

void warpcheck_reset_peak_memory(int device) {
  with_allocator("reset_peak_memory", [&](auto& call, auto& allocator) {
    auto& usage = allocator.usage_of(call.checked_device(device));
    usage.peak = usage.current;
  });
}
}
#pragma GCC visibility pop

}  // namespace warpcheck::python
