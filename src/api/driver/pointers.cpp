// What a program can ask about an address.
#include "api/driver/calls.hpp"
#include "api/runtime/pools.hpp"
#include "device/memory/virtual_memory.hpp"

namespace warpcheck::driver {
namespace {

using machine::Allocation;
using machine::MemoryKind;

size_t size_of_pointer_attribute(unsigned attribute) {
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return sizeof(uint64_t);
    default:
      require(attribute != 0 && attribute != CU_POINTER_ATTRIBUTE_P2P_TOKENS &&
              attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE);
      return sizeof(int);
  }
}

uint64_t pointer_attribute(Call& call, const Allocation& allocation, uint64_t address, unsigned attribute) {
  const bool is_managed = allocation.kind == MemoryKind::managed;
  const machine::Mapping* mapping = live_mapping_at(call, address);
  const machine::Region& range = allocation_at(call, address)->region;
  const bool has_context = !allocation.is_stream_ordered && mapping == nullptr;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return !has_context ? 0 : handle_of_context(owner_of(call, allocation)).value;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return allocation.is_host_visible() && !is_managed ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return address;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return allocation.is_host_visible() ? address : 0;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return is_managed || allocation.has_synchronous_transfers ? 1 : 0;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return allocation.kind == MemoryKind::device && has_context ? 1 : 0;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return is_managed ? 1 : 0;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return allocation.device;
    // No two allocations have the same address, so that serves as an id.
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return allocation.region.address;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return range.address;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return mapping != nullptr ? mapping->address : range.address;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return range.size;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return allocation.region.size;
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return 1;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return runtime::access_flags_of(
          mapping != nullptr ? permission_in(*mapping, call.device())
                             : allocation.permission_for(call.device(), call.context().reachable_devices));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return pool_of(call, allocation).value;
    default:
      return 0;
  }
}

// What is said of an address that CUDA does not know, where that is no failure.
uint64_t attribute_of_host_pointer(uint64_t address, unsigned attribute) {
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) return static_cast<uint64_t>(CU_DEVICE_INVALID);
  return attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER ? address : 0;
}

void give_pointer_attribute(char* out, unsigned attribute, uint64_t value) {
  std::memcpy(&given(out), &value, size_of_pointer_attribute(attribute));
}

}  // namespace

// Programs make these calls to find out whether an address is CUDA's, so the answer is no cause for a
// warning.
void add_pointer_calls(Calls& calls) {
  calls.add("cuPointerGetAttribute", [](Call& call, char* out, unsigned attribute, uint64_t address) {
    const Allocation* allocation = memory_at(call, address);
    if (allocation == nullptr ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !allocation->is_host_visible()))
      throw CallError{Error::invalid_value, true};
    give_pointer_attribute(out, attribute, pointer_attribute(call, *allocation, address, attribute));
  });
  calls.add("cuPointerGetAttributes", [](Call& call, unsigned count, const unsigned* attributes, char** outs,
                                         uint64_t address) {
    const Allocation* allocation = memory_at(call, address);
    for (unsigned index = 0; index < count; ++index) {
      const unsigned attribute = given_array(attributes, count)[index];
      give_pointer_attribute(given_array(outs, count)[index], attribute,
                             allocation != nullptr ? pointer_attribute(call, *allocation, address, attribute)
                                                   : attribute_of_host_pointer(address, attribute));
    }
  });
  calls.add("cuPointerSetAttribute", [](Call& call, const bool* value, unsigned attribute, uint64_t address) {
    require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    given(memory_at(call, address)).has_synchronous_transfers = given(value);
  });
  calls.add("cuMemGetAddressRange_v2", [](Call& call, uint64_t* start, size_t* size, uint64_t address) {
    const Allocation* allocation = memory_at(call, address);
    if (allocation == nullptr) throw CallError{Error::not_found, true};
    set_if_wanted(start,
                  pointer_attribute(call, *allocation, address, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR));
    set_if_wanted(size, allocation->region.size);
  });
}

}  // namespace warpcheck::driver
