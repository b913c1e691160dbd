#include "device/memory/allocations.hpp"

#include "api/runtime/registration.hpp"
#include "device/streams.hpp"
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
  const Allocation* allocation = allocation_at(call, address_of(pointer));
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

// Before CUDA 13, a location was a device's number.
cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

void check_location(const Call& call, cudaMemLocation location) {
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) call.checked_device(location.id);
}

// There is nowhere else for the pages to be, so advice is only checked.
void advise(const Call& call, const void* start, size_t size, int advice, cudaMemLocation location) {
  managed_allocation_at(call, start, size);
  require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
  if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy)
    check_location(call, location);
}

// Nothing moves, but it is still an operation on its stream, and so on the legacy stream it orders the
// others.
void prefetch(Call& call, const void* start, size_t size, cudaMemLocation location, StreamHandle stream) {
  managed_allocation_at(call, start, size);
  check_location(call, location);
  submit(call, stream_at(call, stream), {});
}

void add_managed_calls(Calls& calls) {
  calls.add("cudaMallocManaged", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    given(pointer) = allocate(call, MemoryKind::managed, size);
  });
  calls.add("cudaMemAdvise@12", [](Call& call, const void* start, size_t size, int advice, int device) {
    advise(call, start, size, advice, location_of(device));
  });
  calls.add("cudaMemAdvise@13",
            [](Call& call, const void* start, size_t size, int advice, cudaMemLocation location) {
              advise(call, start, size, advice, location);
            });
  calls.add_alias("cudaMemAdvise_v2", "cudaMemAdvise@13");
  calls.add("cudaMemPrefetchAsync@12",
            [](Call& call, const void* start, size_t size, int device, StreamHandle stream) {
              prefetch(call, start, size, location_of(device), stream);
            });
  calls.add("cudaMemPrefetchAsync@13", [](Call& call, const void* start, size_t size,
                                          cudaMemLocation location, unsigned flags, StreamHandle stream) {
    require(flags == 0);
    prefetch(call, start, size, location, stream);
  });
  calls.add_alias("cudaMemPrefetchAsync_v2", "cudaMemPrefetchAsync@13");
  // The device can use managed memory while the host does, so attaching it restricts nobody.
  calls.add("cudaStreamAttachMemAsync",
            [](Call& call, StreamHandle handle, void* start, size_t size, unsigned flags) {
              Stream& stream = stream_at(call, handle);
              const machine::Region& whole = managed_allocation_at(call, start, size).region;
              require(size == 0 || size == whole.size);
              require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                      (flags == cudaMemAttachSingle && !stream.is_legacy));
              submit(call, stream, {});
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
  add_managed_calls(calls);
}

}  // namespace warpcheck::runtime
