#include "device/memory/pools.hpp"

#include "detect/target.hpp"
#include "device/graphs/capture.hpp"
#include "device/streams.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::device {
namespace {

using machine::Allocation;
using machine::Grants;
using machine::MemoryKind;

constexpr uint64_t kPoolGranule = 32 << 20;

struct Pools {
  Handles<Pool> all{Error::invalid_value};
  std::map<PoolSource, PoolHandle> defaults;
  std::map<PoolSource, PoolHandle> current;
  PerDevice<ByteCount> used_by_graphs{};
  // What is allocated once all that the host has issued has run, by address. A graph's memory has no pool.
  std::map<uint64_t, std::shared_ptr<Pool>> allocated;
};

Pools& pools_of(const Call& call) { return call.platform().state<Pools>(); }

std::shared_ptr<Grants> grants_to_owner(int device) {
  return std::make_shared<Grants>(bit_of_device(device), bit_of_device(device));
}

void apply(Call& call, Grants& grants, int owner, std::span<const AccessGrant> changes) {
  for (const auto [device, permission] : changes) {
    require(call.checked_device(device) != owner || permission == Allocation::Permission::write,
            Error::invalid_device);
    const auto set = [bit = bit_of_device(device)](std::atomic<uint64_t>& devices, bool is_granted) {
      devices = is_granted ? devices | bit : devices & ~bit;
    };
    set(grants.readers, permission != Allocation::Permission::none);
    set(grants.writers, permission == Allocation::Permission::write);
  }
}

void count(const Call& call, Pool* pool, const Allocation& allocation, int64_t sign) {
  const int64_t bytes = sign * static_cast<int64_t>(allocation.region.size);
  if (pool == nullptr) return pools_of(call).used_by_graphs.at(allocation.device).add(bytes);
  pool->used.add(bytes);
  pool->reserved.add(bytes);
}

machine::AllocationRequest stream_ordered_request(Call& call, int device, size_t size,
                                                  std::shared_ptr<const Grants> grants) {
  return {.size = size,
          .device = device,
          .made_at = call.stack(),
          .grants = std::move(grants),
          .is_stream_ordered = true};
}

uint64_t address_if_made(const Allocation* allocation) {
  require(allocation != nullptr, Error::out_of_memory);
  return allocation->region.address;
}

}  // namespace

PoolHandle create_pool(Call& call, PoolSource source, uint64_t most_bytes) {
  require(source.device >= 0 && source.device < call.platform().settings.devices);
  const PoolHandle handle = pools_of(call).all.add(
      Pool{source, machine::round_up(most_bytes, kPoolGranule),
           source.kind == MemoryKind::device ? grants_to_owner(source.device)
                                             : std::make_shared<Grants>(kAnyDevice, kAnyDevice)});
  return pool_at(call, handle).handle = handle;
}

void destroy_pool(Call& call, PoolHandle handle) {
  Pools& pools = pools_of(call);
  const PoolSource source = pool_at(call, handle).source;
  require(pools.defaults[source] != handle);
  pools.all.remove(handle);
  if (pools.current[source] == handle) pools.current.erase(source);
}

Pool& pool_at(Call& call, PoolHandle handle) { return pools_of(call).all[handle]; }

PoolHandle default_pool(Call& call, PoolSource source) {
  call.checked_device(source.device);
  PoolHandle& pool = pools_of(call).defaults[source];
  if (!pool) pool = create_pool(call, source, 0);
  return pool;
}

PoolHandle current_pool(Call& call, PoolSource source) {
  const PoolHandle chosen = pools_of(call).current[source];
  return chosen ? chosen : default_pool(call, source);
}

void set_current_pool(Call& call, PoolSource source, PoolHandle handle) {
  require(pool_at(call, handle).source == source);
  pools_of(call).current[source] = handle;
}

void set_pool_access(Call& call, PoolHandle handle, std::span<const AccessGrant> grants) {
  const Pool& pool = pool_at(call, handle);
  apply(call, *pool.grants, pool.source.kind == MemoryKind::device ? pool.source.device : -1, grants);
}

Allocation::Permission pool_access(Call& call, PoolHandle handle, int device) {
  const Grants& grants = *pool_at(call, handle).grants;
  const uint64_t bit = bit_of_device(call.checked_device(device));
  if ((grants.writers & bit) != 0) return Allocation::Permission::write;
  return (grants.readers & bit) != 0 ? Allocation::Permission::read : Allocation::Permission::none;
}

PoolHandle pool_of(const Call& call, const Allocation& allocation) {
  const auto& allocated = pools_of(call).allocated;
  const auto found = allocated.find(allocation.region.address);
  return found != allocated.end() && found->second != nullptr ? found->second->handle : PoolHandle();
}

void* allocate_on_stream(Call& call, StreamHandle stream_handle, PoolHandle handle, size_t size) {
  Stream& stream = stream_for_work(call, stream_handle);
  const std::shared_ptr<Pool> pool =
      pools_of(call).all.share(handle ? handle : current_pool(call, {stream.device}));
  if (!stream.end.capture) forbid_during_capture(call);
  if (size == 0) return nullptr;
  machine::AllocationRequest request = stream_ordered_request(call, pool->source.device, size, pool->grants);
  request.kind = pool->source.kind;
  if (stream.end.capture && request.kind != MemoryKind::device)
    loader::refuse("capturing an allocation from a pool of host or managed memory is not supported");
  if (pool->most_bytes != 0 && size > pool->most_bytes - pool->used.current) {
    call.memory().note_failure(std::move(request));
    throw CallError{Error::out_of_memory};
  }
  const Allocation* allocation = stream.end.capture ? call.memory().reserve(std::move(request))
                                                    : call.memory().allocate(std::move(request));
  const uint64_t address = address_if_made(allocation);
  if (!stream.end.capture) {
    pools_of(call).allocated[address] = pool;
    count(call, pool.get(), *allocation, 1);
  }
  submit(call, stream, call.work(LifetimeWork{address}));
  return pointer_to(address);
}

void free_on_stream(Call& call, StreamHandle stream_handle, void* pointer) {
  Stream& stream = stream_for_work(call, stream_handle);
  if (pointer == nullptr) return;
  const Allocation& allocation = allocation_to_free(call, pointer, {MemoryKind::device, MemoryKind::managed});
  require(allocation.keeps_range || !stream.end.capture);
  if (allocation.is_stream_ordered && !stream.end.capture) note_stream_ordered_free(call, allocation);
  submit(call, stream, call.work(LifetimeWork{address_of(pointer), true}));
}

void note_stream_ordered_free(Call& call, const Allocation& allocation) {
  if (const auto entry = pools_of(call).allocated.extract(allocation.region.address))
    return count(call, entry.mapped().get(), allocation, -1);
  call.fail(Error::invalid_value, report::Kind::invalid_free, [&](report::Finding& finding) {
    finding.message =
        std::string(call.name()) +
        (allocation.keeps_range ? " of a graph's memory that has been freed, or is yet to be allocated"
                                : " of an allocation that has been freed already");
    detect::add_history(finding, allocation, call.reporter());
  });
}

uint64_t reserve_graph_memory(Call& call, int device, size_t size, std::span<const AccessGrant> grants) {
  require(size != 0 && device >= 0 && device < call.platform().settings.devices);
  const std::shared_ptr<Grants> granted = grants_to_owner(device);
  apply(call, *granted, device, grants);
  return address_if_made(call.memory().reserve(stream_ordered_request(call, device, size, granted)));
}

bool is_graph_memory(const Call& call, uint64_t address) {
  const Allocation* allocation = allocation_at(call, address);
  return allocation != nullptr && allocation->keeps_range && allocation->region.address == address;
}

void note_graph_lifetime(Call& call, const LifetimeWork& work, bool frees_first) {
  auto& allocated = pools_of(call).allocated;
  const bool changes =
      work.frees ? allocated.erase(work.address) != 0 : allocated.try_emplace(work.address).second;
  require(changes || work.frees || frees_first);
  if (changes) count(call, nullptr, *allocation_at(call, work.address), work.frees ? -1 : 1);
}

ByteCount& graph_memory_used(Call& call, int device) {
  return pools_of(call).used_by_graphs.at(call.checked_device(device));
}

}  // namespace warpcheck::device
