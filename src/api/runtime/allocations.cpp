#include "device/memory/allocations.hpp"

#include "api/runtime/registration.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::runtime {
namespace {

using machine::Allocation;
using machine::MemoryKind;

// The flags of pinned and registered memory, by its address.
struct HostFlags : std::map<uint64_t, unsigned> {};

// The fields that every version of cudaPointerAttributes has.
struct PointerAttributes {
  cudaMemoryType type;
  int device;
  const void* device_pointer;
  const void* host_pointer;
};

PointerAttributes attributes_of(const Call& call, const void* pointer) {
  const Allocation* allocation = memory_at(call, address_of(pointer));
  if (allocation == nullptr) return {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, pointer};
  if (!allocation->is_host_visible()) return {cudaMemoryTypeDevice, allocation->device, pointer, nullptr};
  return {allocation->kind == MemoryKind::managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost,
          allocation->device, pointer, pointer};
}

void add_host_calls(Calls& calls) {
  calls.add("cudaMallocHost", [](Call& call, void** pointer, size_t size) {
    given(pointer) = allocate(call, MemoryKind::pinned, size);
  });
  calls.add("cudaHostAlloc", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(flags < 8);
    given(pointer) = allocate(call, MemoryKind::pinned, size);
    if (flags != 0) call.platform().state<HostFlags>()[address_of(*pointer)] = flags;
  });
  calls.add("cudaFreeHost", [](Call& call, void* pointer) {
    free_memory(call, pointer, {MemoryKind::pinned});
    call.platform().state<HostFlags>().erase(address_of(pointer));
  });
  calls.add("cudaHostRegister", [](Call& call, void* pointer, size_t size, unsigned flags) {
    require(flags < 16);
    if ((flags & cudaHostRegisterIoMemory) != 0) loader::refuse("cudaHostRegisterIoMemory is not supported");
    register_host_memory(call, pointer, size, (flags & cudaHostRegisterReadOnly) != 0);
    call.platform().state<HostFlags>()[address_of(pointer)] = flags & cudaHostRegisterPortable;
  });
  calls.add("cudaHostUnregister", [](Call& call, void* pointer) {
    unregister_host_memory(call, pointer);
    call.platform().state<HostFlags>().erase(address_of(pointer));
  });
  calls.add("cudaHostGetDevicePointer", [](Call& call, void** device_pointer, void* pointer, unsigned flags) {
    require(flags == 0);
    host_allocation_at(call, pointer);
    given(device_pointer) = pointer;
  });
  calls.add("cudaHostGetFlags", [](Call& call, unsigned* flags, void* pointer) {
    given(flags) = call.platform().state<HostFlags>()[host_allocation_at(call, pointer).region.address] |
                   cudaHostAllocMapped;
  });
}

}  // namespace

void add_allocation_calls(Calls& calls) {
  calls.add("cudaMalloc", [](Call& call, void** pointer, size_t size) {
    given(pointer) = nullptr;
    *pointer = allocate(call, MemoryKind::device, size);
  });
  calls.add("cudaMallocPitch", [](Call& call, void** pointer, size_t* pitch, size_t width, size_t height) {
    given(pointer) = allocate_rows(call, given(pitch), {width, height});
  });
  calls.add("cudaMalloc3D", [](Call& call, cudaPitchedPtr* pointer, cudaExtent extent) {
    given(pointer) = {.xsize = extent.width, .ysize = extent.height};
    pointer->ptr = allocate_rows(call, pointer->pitch, {extent.width, extent.height, extent.depth});
  });
  calls.add("cudaFree", [](Call& call, void* pointer) {
    free_memory(call, pointer, {MemoryKind::device, MemoryKind::managed});
  });
  calls.add("cudaPointerGetAttributes", [](Call& call, PointerAttributes* attributes, const void* pointer) {
    given(attributes) = attributes_of(call, pointer);
  });
  calls.add("cudaGetSymbolAddress", [](Call& call, uint64_t* address, const void* symbol) {
    given(address) = storage_of_symbol(call, symbol).region.address;
  });
  calls.add("cudaGetSymbolSize", [](Call& call, size_t* size, const void* symbol) {
    given(size) = storage_of_symbol(call, symbol).region.size;
  });
  add_host_calls(calls);
}

}  // namespace warpcheck::runtime
