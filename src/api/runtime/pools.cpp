#include "api/runtime/pools.hpp"

#include <cstring>

#include "loader/refusal.hpp"

namespace warpcheck::runtime {
namespace {

size_t size_of_attribute(int attribute) {
  require(attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolAttrUsedMemHigh);
  return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

uint64_t pool_attribute_of(const Pool& pool, int attribute) {
  if (attribute == cudaMemPoolAttrReservedMemCurrent) return pool.reserved.current;
  if (attribute == cudaMemPoolAttrReservedMemHigh) return pool.reserved.highest;
  if (attribute == cudaMemPoolAttrUsedMemCurrent) return pool.used.current;
  if (attribute == cudaMemPoolAttrUsedMemHigh) return pool.used.highest;
  if (pool.hints.contains(attribute)) return pool.hints.at(attribute);
  return attribute == cudaMemPoolAttrReleaseThreshold ? 0 : 1;
}

// A count cannot be set, and its high mark can only be reset.
void set_attribute(Pool& pool, int attribute, uint64_t value) {
  if (attribute <= cudaMemPoolAttrReleaseThreshold) {
    pool.hints[attribute] = value;
    return;
  }
  require(value == 0 &&
          (attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh));
  (attribute == cudaMemPoolAttrUsedMemHigh ? pool.used : pool.reserved).reset_highest();
}

PoolSource source_at(const cudaMemLocation* location, cudaMemAllocationType type) {
  using machine::MemoryKind;
  require(type != cudaMemAllocationTypeInvalid);
  const bool is_device = given(location).type == cudaMemLocationTypeDevice;
  const int device = is_device ? location->id : 0;
  if (type != cudaMemAllocationTypePinned) return {device, MemoryKind::managed};
  require(location->type != cudaMemLocationTypeInvalid);
  return {device, is_device ? MemoryKind::device : MemoryKind::pinned};
}

void add_pools_by_location(Calls& calls) {
  calls.add("cudaMemGetDefaultMemPool",
            [](Call& call, PoolHandle* pool, const cudaMemLocation* location, cudaMemAllocationType type) {
              given(pool) = default_pool(call, source_at(location, type));
            });
  calls.add("cudaMemGetMemPool",
            [](Call& call, PoolHandle* pool, const cudaMemLocation* location, cudaMemAllocationType type) {
              given(pool) = current_pool(call, source_at(location, type));
            });
  calls.add("cudaMemSetMemPool",
            [](Call& call, const cudaMemLocation* location, cudaMemAllocationType type, PoolHandle pool) {
              set_current_pool(call, source_at(location, type), pool);
            });
}

}  // namespace

unsigned access_flags_of(machine::Allocation::Permission permission) {
  constexpr std::array kFlags{cudaMemAccessFlagsProtNone, cudaMemAccessFlagsProtRead,
                              cudaMemAccessFlagsProtReadWrite};
  return kFlags.at(static_cast<size_t>(permission));
}

int device_of(const cudaMemPoolProps& properties) {
  const auto [device, kind] = source_at(&properties.location, properties.allocType);
  if (kind != machine::MemoryKind::device)
    loader::refuse("a graph's allocations of host or managed memory are not supported");
  return device;
}

std::vector<AccessGrant> grants_of(const cudaMemAccessDesc* descriptions, size_t count) {
  using Permission = machine::Allocation::Permission;
  std::vector<AccessGrant> grants;
  for (const auto& [location, flags] : given_array(descriptions, count)) {
    require(location.type == cudaMemLocationTypeDevice, Error::not_supported);
    const Permission permission = flags == cudaMemAccessFlagsProtReadWrite ? Permission::write
                                  : flags == cudaMemAccessFlagsProtRead    ? Permission::read
                                                                           : Permission::none;
    require(permission != Permission::none || flags == cudaMemAccessFlagsProtNone);
    grants.push_back({location.id, permission});
  }
  return grants;
}

void add_pool_calls(Calls& calls) {
  calls.add("cudaMallocAsync", [](Call& call, void** pointer, size_t size, StreamHandle stream) {
    given(pointer) = allocate_on_stream(call, stream, {}, size);
  });
  calls.add("cudaMallocFromPoolAsync",
            [](Call& call, void** pointer, size_t size, PoolHandle pool, StreamHandle stream) {
              require(static_cast<bool>(pool));
              given(pointer) = allocate_on_stream(call, stream, pool, size);
            });
  calls.add("cudaFreeAsync",
            [](Call& call, void* pointer, StreamHandle stream) { free_on_stream(call, stream, pointer); });
  calls.add("cudaMemPoolCreate", [](Call& call, PoolHandle* pool, const cudaMemPoolProps* properties) {
    const auto& wanted = given(properties);
    given(pool) = create_pool(call, source_at(&wanted.location, wanted.allocType), wanted.maxSize);
  });
  calls.add("cudaMemPoolDestroy", [](Call& call, PoolHandle pool) { destroy_pool(call, pool); });
  calls.add("cudaDeviceGetDefaultMemPool",
            [](Call& call, PoolHandle* pool, int device) { given(pool) = default_pool(call, {device}); });
  calls.add("cudaDeviceGetMemPool",
            [](Call& call, PoolHandle* pool, int device) { given(pool) = current_pool(call, {device}); });
  calls.add("cudaDeviceSetMemPool",
            [](Call& call, int device, PoolHandle pool) { set_current_pool(call, {device}, pool); });
  calls.add("cudaMemPoolGetAttribute", [](Call& call, PoolHandle pool, int attribute, char* value) {
    const uint64_t number = pool_attribute_of(pool_at(call, pool), attribute);
    std::memcpy(&given(value), &number, size_of_attribute(attribute));
  });
  calls.add("cudaMemPoolSetAttribute", [](Call& call, PoolHandle pool, int attribute, const char* value) {
    uint64_t number = 0;
    std::memcpy(&number, &given(value), size_of_attribute(attribute));
    set_attribute(pool_at(call, pool), attribute, number);
  });
  // A pool keeps no spare memory.
  calls.add("cudaMemPoolTrimTo", [](Call& call, PoolHandle pool) { pool_at(call, pool); });
  calls.add("cudaMemPoolSetAccess",
            [](Call& call, PoolHandle pool, const cudaMemAccessDesc* grants, size_t count) {
              set_pool_access(call, pool, grants_of(grants, count));
            });
  calls.add("cudaMemPoolGetAccess",
            [](Call& call, unsigned* flags, PoolHandle pool, const cudaMemLocation* location) {
              require(given(location).type == cudaMemLocationTypeDevice);
              given(flags) = access_flags_of(pool_access(call, pool, location->id));
            });
  add_pools_by_location(calls);
}

}  // namespace warpcheck::runtime
