#include "device/memory/virtual_memory.hpp"

#include "api/driver/calls.hpp"
#include "api/runtime/pools.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

// As the program gave them.
struct PhysicalProperties : std::map<PhysicalHandle, CUmemAllocationProp> {};

int device_in(const Call& call, const CUmemAllocationProp& properties) {
  require(properties.type != CU_MEM_ALLOCATION_TYPE_INVALID &&
          properties.location.type != CU_MEM_LOCATION_TYPE_INVALID);
  if (properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
      properties.type != CU_MEM_ALLOCATION_TYPE_PINNED)
    loader::refuse("virtual memory on the host, or managed, is not supported");
  return call.checked_device(properties.location.id);
}

void add_physical_calls(Calls& calls) {
  calls.add("cuMemGetAllocationGranularity",
            [](Call& call, size_t* granule, const CUmemAllocationProp* properties, unsigned option) {
              device_in(call, given(properties));
              require(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
              given(granule) = kMappingGranule;
            });
  calls.add("cuMemCreate", [](Call& call, PhysicalHandle* handle, size_t size,
                              const CUmemAllocationProp* properties, uint64_t flags) {
    require(flags == 0 && handle != nullptr);
    *handle = create_physical(call, device_in(call, given(properties)), size);
    CUmemAllocationProp& kept = call.platform().state<PhysicalProperties>()[*handle] = *properties;
    kept.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;
  });
  calls.add("cuMemRetainAllocationHandle", [](Call& call, PhysicalHandle* handle, uint64_t address) {
    require(handle != nullptr);
    *handle = retain_physical_at(call, address);
  });
  calls.add("cuMemRelease", [](Call& call, PhysicalHandle handle) { release_physical(call, handle); });
  calls.add("cuMemGetAllocationPropertiesFromHandle",
            [](Call& call, CUmemAllocationProp* properties, PhysicalHandle handle) {
              physical_at(call, handle);
              given(properties) = call.platform().state<PhysicalProperties>()[handle];
            });
}

}  // namespace

void add_virtual_memory_calls(Calls& calls) {
  add_physical_calls(calls);
  // A program may ask for an address, and must cope with getting another.
  calls.add("cuMemAddressReserve", [](Call& call, uint64_t* address, size_t size, size_t alignment,
                                      uint64_t /*wanted*/, uint64_t flags) {
    require(flags == 0 && address != nullptr);
    *address = reserve_addresses(call, size, alignment);
  });
  calls.add("cuMemAddressFree",
            [](Call& call, uint64_t address, size_t size) { free_addresses(call, address, size); });
  calls.add("cuMemMap", [](Call& call, uint64_t address, size_t size, size_t offset, PhysicalHandle handle,
                           uint64_t flags) {
    require(flags == 0);
    require(offset == 0, Error::not_supported);
    map_physical(call, address, size, handle);
  });
  calls.add("cuMemUnmap",
            [](Call& call, uint64_t address, size_t size) { unmap_range(call, address, size); });
  calls.add("cuMemSetAccess",
            [](Call& call, uint64_t address, size_t size, const cudaMemAccessDesc* grants, size_t count) {
              set_range_access(call, address, size, runtime::grants_of(grants, count));
            });
  calls.add("cuMemGetAccess",
            [](Call& call, uint64_t* flags, const CUmemLocation* location, uint64_t address) {
              require(given(location).type == CU_MEM_LOCATION_TYPE_DEVICE);
              given(flags) = runtime::access_flags_of(
                  permission_in(given(live_mapping_at(call, address)), call.checked_device(location->id)));
            });
}

}  // namespace warpcheck::driver
