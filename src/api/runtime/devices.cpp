#include "api/runtime/calls.hpp"
#include "device/contexts.hpp"

namespace warpcheck::runtime {
namespace {

static_assert(static_cast<int>(Limit::heap_size) == cudaLimitMallocHeapSize &&
              static_cast<int>(Limit::persisting_l2_size) == cudaLimitPersistingL2CacheSize);

ContextFlags context_flags_of(unsigned flags) {
  require((flags & ~cudaDeviceMask) == 0 && std::popcount(flags & cudaDeviceScheduleMask) <= 1);
  return {flags & ~cudaDeviceSyncMemops, (flags & cudaDeviceSyncMemops) != 0};
}

void add_peer_calls(Calls& calls) {
  calls.add("cudaDeviceCanAccessPeer", [](Call& call, int* can, int device, int peer) {
    given(can) = call.checked_device(device) != call.checked_device(peer) ? 1 : 0;
  });
  calls.add("cudaDeviceEnablePeerAccess", [](Call& call, int peer, unsigned flags) {
    require(flags == 0);
    enable_peer_access(call, peer);
  });
  calls.add("cudaDeviceDisablePeerAccess", [](Call& call, int peer) { disable_peer_access(call, peer); });
  calls.add("cudaDeviceGetP2PAttribute", [](Call& call, int* value, int attribute, int device, int peer) {
    constexpr int kOnlyPartialAtomics = 5;  // New in CUDA 13.
    require(call.checked_device(device) != call.checked_device(peer), Error::invalid_device);
    require(attribute >= cudaDevP2PAttrPerformanceRank && attribute <= kOnlyPartialAtomics);
    given(value) = attribute == cudaDevP2PAttrPerformanceRank || attribute == kOnlyPartialAtomics ? 0 : 1;
  });
}

// These only tune or measure a GPU.
void add_tuning_calls(Calls& calls) {
  calls.add("cudaDeviceGetCacheConfig",
            [](Call& call, int* config) { given(config) = call.context().cache_hint; });
  calls.add("cudaDeviceSetCacheConfig", [](Call& call, unsigned config) {
    require(config <= cudaFuncCachePreferEqual);
    call.context().cache_hint = static_cast<int>(config);
  });
  calls.add("cudaDeviceGetSharedMemConfig", [](Call&, int* config) { given(config) = 1; });
  calls.add("cudaDeviceSetSharedMemConfig", [](Call& call) { call.device(); });
  for (const char* name : {"cudaCtxResetPersistingL2Cache", "cudaProfilerStart", "cudaProfilerStop"})
    calls.add_alias(name, "cudaDeviceSetSharedMemConfig");
}

}  // namespace

void add_device_calls(Calls& calls) {
  calls.add("cudaGetDeviceCount",
            [](Call& call, int* count) { given(count) = call.platform().settings.devices; },
            {.works_in_callback = true});
  calls.add("cudaGetDevice", [](Call&, int* device) { given(device) = this_thread().device; });
  calls.add("cudaSetDevice", [](Call& call, int device) {
    Context& context = primary_context(call, device);
    context.use_for_runtime();
    set_current_context(context);
  });
  // The devices are all alike.
  calls.add("cudaChooseDevice", [](Call&, int* device, const void* wanted) {
    require(wanted != nullptr);
    given(device) = 0;
  });
  calls.add("cudaInitDevice", [](Call& call, int device, unsigned device_flags, unsigned flags) {
    Context& context = primary_context(call, device);
    context.use_for_runtime();
    if ((flags & cudaInitDeviceFlagsAreValid) != 0) context.flags = context_flags_of(device_flags);
  });
  calls.add("cudaSetDeviceFlags",
            [](Call& call, unsigned flags) { call.context().flags = context_flags_of(flags); });
  calls.add("cudaGetDeviceFlags", [](Call& call, unsigned* flags) {
    const auto [hints, has_synchronous_transfers] = call.context().flags;
    given(flags) = hints | cudaDeviceMapHost | (has_synchronous_transfers ? cudaDeviceSyncMemops : 0);
  });
  calls.add("cudaDeviceSynchronize", [](Call& call) { synchronize_context(call); });
  calls.add("cudaDeviceReset",
            [](Call& call) { end_context(call, primary_context(call, this_thread().device)); });
  calls.add_alias("cudaThreadSynchronize", "cudaDeviceSynchronize");
  calls.add_alias("cudaThreadExit", "cudaDeviceReset");
  calls.add("cudaDeviceGetLimit",
            [](Call& call, size_t* value, Limit limit) { given(value) = limit_of(call, limit); });
  calls.add("cudaDeviceSetLimit",
            [](Call& call, Limit limit, size_t value) { set_limit(call, limit, value); });
  calls.add("cudaMemGetInfo", [](Call& call, size_t* available, size_t* total) {
    const uint64_t capacity = call.memory().capacity();
    set_if_wanted(available, capacity - std::min(capacity, call.memory().used_on(call.context().device)));
    set_if_wanted(total, capacity);
  });
  add_peer_calls(calls);
  add_tuning_calls(calls);
}

}  // namespace warpcheck::runtime
