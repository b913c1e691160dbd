// Stream-ordered allocation. No address is ever reused, so a pool only keeps its settings and its counts.
#include "cudart/api/allocations.hpp"
#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"

namespace warpcheck::cudart {
namespace {

using machine::MemoryKind;

constexpr uint64_t kPoolGranule = 32 << 20;

struct Pool {
  int device = 0;
  uint64_t most_bytes = 0;  // 0 for no limit.
  std::map<int, uint64_t> attributes{{cudaMemPoolReuseFollowEventDependencies, 1},
                                     {cudaMemPoolReuseAllowOpportunistic, 1},
                                     {cudaMemPoolReuseAllowInternalDependencies, 1}};

  void count(int64_t bytes) {
    const uint64_t used = attributes[cudaMemPoolAttrReservedMemCurrent] =
        attributes[cudaMemPoolAttrUsedMemCurrent] += bytes;
    for (const int high : {cudaMemPoolAttrReservedMemHigh, cudaMemPoolAttrUsedMemHigh})
      attributes[high] = std::max(attributes[high], used);
  }
};

struct Pools {
  Handles<Pool, cudaMemPool_t> all{cudaErrorInvalidValue};
  PerDevice<cudaMemPool_t> defaults{};
  PerDevice<cudaMemPool_t> current{};

  cudaMemPool_t default_of(int device) {
    if (defaults.at(device) == nullptr) defaults.at(device) = all.add(Pool{device});
    return defaults.at(device);
  }
  cudaMemPool_t current_of(int device) {
    return current.at(device) != nullptr ? current.at(device) : default_of(device);
  }
};

Pools& pools(const Call& call) { return call.context().state<Pools>(); }

size_t size_of_attribute(int attribute) {
  require(attribute >= cudaMemPoolReuseFollowEventDependencies && attribute <= cudaMemPoolAttrUsedMemHigh);
  return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

void* allocate_on(Call& call, Stream& stream, cudaMemPool_t handle, size_t size) {
  const std::shared_ptr<Pool> pool = pools(call).all.share(handle);
  if (!stream.end.capture) call.forbid_during_capture();
  require(pool->most_bytes == 0 || size <= pool->most_bytes - pool->attributes[cudaMemPoolAttrUsedMemCurrent],
          cudaErrorMemoryAllocation);
  void* pointer = allocate(call, MemoryKind::device, size);
  if (pointer == nullptr) return nullptr;
  call.memory().find(address_of(pointer))->device = pool->device;
  if (stream.end.capture) {
    call.context().graph_memory.try_emplace(address_of(pointer));
  } else {
    pool->count(static_cast<int64_t>(size));
    call.context().on_free[address_of(pointer)] = [pool, size] { pool->count(-static_cast<int64_t>(size)); };
  }
  call.submit(stream, call.work(LifetimeWork{address_of(pointer)}));
  return pointer;
}

void free_on(Call& call, Stream& stream, void* pointer) {
  if (pointer == nullptr) return;
  allocation_to_free(call, pointer, {MemoryKind::device, MemoryKind::managed});
  const bool is_of_graph = call.context().graph_memory.contains(address_of(pointer));
  require(is_of_graph || !stream.end.capture);
  if (!stream.end.capture) note_free(call, pointer);
  call.submit(stream, call.work(LifetimeWork{address_of(pointer), true, is_of_graph}));
}

}  // namespace

void add_pool_calls(Calls& calls) {
  calls.add("cudaMallocAsync", [](Call& call, void** pointer, size_t size, cudaStream_t handle) {
    Stream& stream = call.stream(handle);
    given(pointer) = allocate_on(call, stream, pools(call).current_of(stream.device), size);
  });
  calls.add("cudaMallocFromPoolAsync",
            [](Call& call, void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
              given(pointer) = allocate_on(call, call.stream(stream), pool, size);
            });
  calls.add("cudaFreeAsync", [](Call& call, void* pointer, cudaStream_t stream) {
    free_on(call, call.stream(stream), pointer);
  });
  calls.add("cudaMemPoolCreate", [](Call& call, cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
    const auto [type, device] = given(properties).location;
    require(type != cudaMemLocationTypeInvalid && properties->allocType != cudaMemAllocationTypeInvalid);
    if (type != cudaMemLocationTypeDevice || properties->allocType != cudaMemAllocationTypePinned)
      refuse("pools of host or managed memory are not supported", "");
    require(device >= 0 && device < call.context().settings.devices);
    given(pool) = pools(call).all.add(Pool{device, machine::round_up(properties->maxSize, kPoolGranule)});
  });
  calls.add("cudaMemPoolDestroy", [](Call& call, cudaMemPool_t pool) {
    require(std::ranges::count(pools(call).defaults, pool) == 0);
    pools(call).all.remove(pool);
    std::ranges::replace(pools(call).current, pool, cudaMemPool_t{});
  });
  calls.add("cudaDeviceGetDefaultMemPool", [](Call& call, cudaMemPool_t* pool, int device) {
    given(pool) = pools(call).default_of(call.checked_device_index(device));
  });
  calls.add("cudaDeviceGetMemPool", [](Call& call, cudaMemPool_t* pool, int device) {
    given(pool) = pools(call).current_of(call.checked_device_index(device));
  });
  calls.add("cudaDeviceSetMemPool", [](Call& call, int device, cudaMemPool_t pool) {
    require(pools(call).all[pool].device == device);
    pools(call).current.at(device) = pool;
  });
  calls.add("cudaMemPoolGetAttribute", [](Call& call, cudaMemPool_t pool, int attribute, char* value) {
    std::memcpy(&given(value), &pools(call).all[pool].attributes[attribute], size_of_attribute(attribute));
  });
  calls.add("cudaMemPoolSetAttribute", [](Call& call, cudaMemPool_t pool, int attribute, const char* value) {
    uint64_t number = 0;
    std::memcpy(&number, &given(value), size_of_attribute(attribute));
    // A count cannot be set, and its high mark can only be reset.
    const bool is_mark =
        attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    require(attribute <= cudaMemPoolAttrReleaseThreshold || (is_mark && number == 0));
    pools(call).all[pool].attributes[attribute] = number;
    pools(call).all[pool].count(0);
  });
  calls.add("cudaMemPoolTrimTo", [](Call& call, cudaMemPool_t pool) { pools(call).all[pool]; });
  // Access is kept for a whole device, and not for each pool.
  calls.add("cudaMemPoolSetAccess",
            [](Call& call, cudaMemPool_t pool, const cudaMemAccessDesc* grants, size_t count) {
              for (const cudaMemAccessDesc& grant : std::span(&given(grants), count)) {
                if (grant.flags == cudaMemAccessFlagsProtNone) continue;
                call.context().devices[call.checked_device_index(grant.location.id)].reachable_devices |=
                    uint64_t{1} << pools(call).all[pool].device;
              }
            });
}

}  // namespace warpcheck::cudart
