#include <cstdio>

#include "cudart/calls.hpp"
#include "detect/host_faults.hpp"

namespace warpcheck::cudart {
namespace {

int version_of(const Call& call) {
  return call.runtime().major_version == 12 ? 12090 : std::max(CUDART_VERSION, 13000);
}

void reset(Call& call) {
  Context& context = call.context();
  const int index = this_thread().device;
  context.executor.drain(call.lock());
  context.flush_printed();
  for (const auto& stream : context.devices[index].streams) {
    if (stream->end.operation) context.executor.note_seen(*stream->end.operation);
  }
  std::vector<machine::Allocation*> allocations = call.memory().live_allocations();
  std::erase_if(allocations, [&](const machine::Allocation* allocation) {
    return allocation->device != index ||
           (allocation->kind == machine::MemoryKind::managed && allocation->region.variable != nullptr);
  });
  if (context.settings.checks_leaks) detect::report_leaks(call.reporter(), allocations);
  for (machine::Allocation* allocation : allocations) call.memory().free(*allocation, call.stack());
  context.executor.collect();
  call.runtime().registry.reset(index);
  context.reset_device(index);
}

size_t& limit_of(Call& call, cudaLimit limit) {
  const auto found = call.device().limits.find(limit);
  require(found != call.device().limits.end(), cudaErrorUnsupportedLimit);
  return found->second;
}

void add_peer_calls(Calls& calls) {
  calls.add("cudaDeviceCanAccessPeer", [](Call& call, int* can, int device, int peer) {
    given(can) = call.checked_device_index(device) != call.checked_device_index(peer) ? 1 : 0;
  });
  calls.add("cudaDeviceEnablePeerAccess", [](Call& call, int peer, unsigned flags) {
    require(call.checked_device_index(peer) != call.device_index(), cudaErrorPeerAccessUnsupported);
    require(flags == 0);
    require((call.device().reachable_devices >> peer & 1) == 0, cudaErrorPeerAccessAlreadyEnabled);
    call.device().reachable_devices |= uint64_t{1} << peer;
  });
  calls.add("cudaDeviceDisablePeerAccess", [](Call& call, int peer) {
    require(call.checked_device_index(peer) != call.device_index(), cudaErrorInvalidDevice);
    require((call.device().reachable_devices >> peer & 1) != 0, cudaErrorPeerAccessNotEnabled);
    call.device().reachable_devices &= ~(uint64_t{1} << peer);
  });
  calls.add("cudaDeviceGetP2PAttribute", [](Call& call, int* value, cudaDeviceP2PAttr attribute, int device,
                                            int peer) {
    require(call.checked_device_index(device) != call.checked_device_index(peer), cudaErrorInvalidDevice);
    given(value) = attribute == cudaDevP2PAttrPerformanceRank ? 0 : 1;
  });
}

void add_queries(Calls& calls) {
  calls.add("cudaGetDeviceCount",
            [](Call& call, int* count) { given(count) = call.context().settings.devices; });
  calls.add("cudaGetDevice", [](Call&, int* device) { given(device) = this_thread().device; });
  calls.add("cudaChooseDevice", [](Call&, int* device, const void* /*wanted*/) { given(device) = 0; });
  calls.add("cudaRuntimeGetVersion", [](Call& call, int* version) { given(version) = version_of(call); });
  calls.add_alias("cudaDriverGetVersion", "cudaRuntimeGetVersion");
  calls.add("cudaDeviceGetAttribute", [](Call& call, int* value, int attribute, int device) {
    const std::optional<int> known =
        call.context().card.attribute(attribute, call.checked_device_index(device));
    require(known.has_value());
    given(value) = known.value_or(0);
  });
  calls.add("cudaGetDeviceProperties@13", [](Call& call, char* properties, int device) {
    call.context().card.describe(&given(properties), 13, call.checked_device_index(device),
                                 call.memory().capacity());
  });
  calls.add("cudaGetDeviceProperties_v2", [](Call& call, char* properties, int device) {
    call.context().card.describe(&given(properties), 12, call.checked_device_index(device),
                                 call.memory().capacity());
  });
  calls.add("cudaDeviceGetPCIBusId", [](Call& call, char* text, int size, int device) {
    std::snprintf(&given(text), std::max(size, 0), "0000:%02X:00.0", call.checked_device_index(device) + 1);
  });
  calls.add("cudaMemGetInfo", [](Call& call, size_t* available, size_t* total) {
    if (available != nullptr)
      *available = call.memory().capacity() - call.memory().used_on(call.device_index());
    if (total != nullptr) *total = call.memory().capacity();
  });
}

}  // namespace

void add_device_calls(Calls& calls) {
  add_queries(calls);
  add_peer_calls(calls);
  calls.add("cudaSetDevice",
            [](Call& call, int device) { this_thread().device = call.checked_device_index(device); });
  calls.add("cudaInitDevice",
            [](Call& call, int device, unsigned, unsigned) { call.checked_device_index(device); });
  calls.add("cudaSetDeviceFlags", [](Call& call, unsigned flags) {
    require((flags & ~cudaDeviceMask) == 0);
    call.device().flags = flags | cudaDeviceMapHost;
  });
  calls.add("cudaGetDeviceFlags", [](Call& call, unsigned* flags) { given(flags) = call.device().flags; });
  calls.add("cudaDeviceSynchronize", [](Call& call) {
    for (const auto& stream : call.device().streams) call.forbid_on_capturing(*stream);
    call.wait_for_device(call.device_index());
  });
  calls.add("cudaDeviceReset", [](Call& call) { reset(call); });
  calls.add_alias("cudaThreadSynchronize", "cudaDeviceSynchronize");
  calls.add_alias("cudaThreadExit", "cudaDeviceReset");
  calls.add("cudaDeviceGetLimit",
            [](Call& call, size_t* value, cudaLimit limit) { given(value) = limit_of(call, limit); });
  calls.add("cudaDeviceSetLimit",
            [](Call& call, cudaLimit limit, size_t value) { limit_of(call, limit) = value; });
  calls.add("cudaDeviceGetCacheConfig",
            [](Call& call, int* config) { given(config) = call.device().cache_config; });
  calls.add("cudaDeviceSetCacheConfig", [](Call& call, int config) { call.device().cache_config = config; });
  calls.add("cudaDeviceGetSharedMemConfig", [](Call&, int* config) { given(config) = 1; });
  // These only tune or measure a GPU.
  calls.add("cudaDeviceSetSharedMemConfig", [](Call& call) { call.device(); });
  for (const char* name : {"cudaCtxResetPersistingL2Cache", "cudaProfilerStart", "cudaProfilerStop"})
    calls.add_alias(name, "cudaDeviceSetSharedMemConfig");
}

}  // namespace warpcheck::cudart
