#include "api/driver/calls.hpp"
#include "device/events.hpp"
#include "device/streams.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

ContextFlags context_flags_of(unsigned flags) {
  require((flags & ~CU_CTX_FLAGS_MASK) == 0 && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
  return {flags & ~CU_CTX_SYNC_MEMOPS, (flags & CU_CTX_SYNC_MEMOPS) != 0};
}

unsigned bits_of(const ContextFlags& flags) {
  return flags.hints | (flags.has_synchronous_transfers ? CU_CTX_SYNC_MEMOPS : 0);
}

// Null stands for the current one.
Context& named_or_current(Call& call, ContextHandle handle) {
  if (handle) call.act_in(context_at(call, handle).id);
  return call.context();
}

void create(Call& call, ContextHandle* handle, const CUctxCreateParams& parameters, unsigned flags,
            int device) {
  if (parameters.numExecAffinityParams != 0 || parameters.cigParams != nullptr)
    loader::refuse("contexts with an execution affinity, or shared with graphics, are not supported");
  require(handle != nullptr);
  *handle = handle_of_context(create_context(call, device, context_flags_of(flags)).id);
}

void add_primary_calls(Calls& calls) {
  calls.add("cuDevicePrimaryCtxRetain", [](Call& call, ContextHandle* handle, int device) {
    given(handle) = handle_of_context(call.checked_device(device));
    retain_primary_context(primary_context(call, device));
  });
  calls.add("cuDevicePrimaryCtxRelease_v2",
            [](Call& call, int device) { release_primary_context(call, primary_context(call, device)); });
  calls.add("cuDevicePrimaryCtxReset_v2",
            [](Call& call, int device) { end_context(call, primary_context(call, device)); });
  calls.add("cuDevicePrimaryCtxSetFlags_v2", [](Call& call, int device, unsigned flags) {
    primary_context(call, device).flags = context_flags_of(flags);
  });
  calls.add("cuDevicePrimaryCtxGetState", [](Call& call, int device, unsigned* flags, int* is_active) {
    given(flags) = bits_of(primary_context(call, device).flags);
    given(is_active) = primary_context(call, device).life.is_active ? 1 : 0;
  });
}

void add_creation_calls(Calls& calls) {
  calls.add("cuCtxCreate_v2", [](Call& call, ContextHandle* handle, unsigned flags, int device) {
    create(call, handle, {}, flags, device);
  });
  calls.add("cuCtxCreate_v3",
            [](Call& call, ContextHandle* handle, CUexecAffinityParam* affinities, int count, unsigned flags,
               int device) { create(call, handle, {affinities, count}, flags, device); });
  calls.add("cuCtxCreate_v4", [](Call& call, ContextHandle* handle, const CUctxCreateParams* parameters,
                                 unsigned flags, int device) {
    create(call, handle, parameters != nullptr ? *parameters : CUctxCreateParams{}, flags, device);
  });
  calls.add("cuCtxDestroy_v2", [](Call& call, ContextHandle handle) {
    require(static_cast<bool>(handle));
    Context& context = active_context_at(call, handle);
    require(!context.is_primary(), Error::no_context);
    end_context(call, context);
    if (this_thread().context == context.id) pop_context();
  });
  calls.add_alias("cuCtxDetach", "cuCtxDestroy_v2");
}

void add_stack_calls(Calls& calls) {
  calls.add("cuCtxPushCurrent_v2", [](Call& call, ContextHandle handle) {
    require(static_cast<bool>(handle));
    push_context(call, context_at(call, handle));
  });
  calls.add("cuCtxPopCurrent_v2", [](Call& call, ContextHandle* handle) {
    require(call.has_context(), Error::no_context);
    set_if_wanted(handle, handle_of_context(pop_context()));
  });
  calls.add("cuCtxSetCurrent", [](Call& call, ContextHandle handle) {
    if (handle) return set_current_context(context_at(call, handle));
    pop_context();
  });
  // Frameworks ask this to find out whether CUDA has been initialised, so the answer is no cause for a
  // warning.
  calls.add_plain("cuCtxGetCurrent", [](const api::Arguments& arguments) {
    const Lock lock = Process::instance().lock();
    if (!Process::instance().has_platform() || Process::instance().is_forked())
      return CUDA_ERROR_NOT_INITIALIZED;
    const auto handle = api::argument_at<ContextHandle*>(arguments, 0);
    set_if_wanted(handle, handle_of_context(this_thread().context));
    return handle != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

// Frameworks ask this to find out whether there is a context.
int device_of_context(Call& call, ContextHandle handle) {
  if (!handle && !call.has_context()) throw CallError{Error::no_context, true};
  return context_at(call, handle ? handle : handle_of_context(this_thread().context)).device;
}

void add_queries(Calls& calls) {
  calls.add("cuCtxGetDevice", [](Call& call, int* device) { given(device) = device_of_context(call, {}); });
  calls.add("cuCtxGetDevice_v2", [](Call& call, int* device, ContextHandle handle) {
    given(device) = device_of_context(call, handle);
  });
  calls.add("cuCtxGetFlags", [](Call& call, unsigned* flags) {
    given(flags) = bits_of(call.context().flags) | CU_CTX_MAP_HOST;
  });
  calls.add("cuCtxSetFlags",
            [](Call& call, unsigned flags) { call.context().flags = context_flags_of(flags); });
  // A primary context that has been reset is another one, and has another default stream.
  calls.add("cuCtxGetId", [](Call& call, ContextHandle handle, uint64_t* id) {
    given(id) = named_or_current(call, handle).legacy_stream->id;
  });
  calls.add("cuCtxGetApiVersion", [](Call& call, ContextHandle handle, unsigned* version) {
    named_or_current(call, handle);
    given(version) = 3020;
  });
  calls.add("cuCtxGetLimit", [](Call& call, size_t* value, unsigned limit) {
    require(limit < CU_LIMIT_MAX);
    given(value) = limit_of(call, static_cast<Limit>(limit));
  });
  calls.add("cuCtxSetLimit", [](Call& call, unsigned limit, size_t value) {
    require(limit < CU_LIMIT_MAX);
    set_limit(call, static_cast<Limit>(limit), value);
  });
  calls.add_twin("cuCtxGetCacheConfig", "cudaDeviceGetCacheConfig");
  calls.add_twin("cuCtxSetCacheConfig", "cudaDeviceSetCacheConfig");
  calls.add_twin("cuCtxGetSharedMemConfig", "cudaDeviceGetSharedMemConfig");
  calls.add_twin("cuCtxSetSharedMemConfig", "cudaDeviceSetSharedMemConfig");
  calls.add("cuCtxGetStreamPriorityRange", [](Call& call, int* least, int* greatest) {
    call.context();
    set_if_wanted(least, 0);
    set_if_wanted(greatest, kHighestPriority);
  });
  calls.add_twins({"CtxResetPersistingL2Cache"});
}

}  // namespace

void add_context_calls(Calls& calls) {
  add_primary_calls(calls);
  add_creation_calls(calls);
  add_stack_calls(calls);
  add_queries(calls);
  calls.add_twin("cuCtxSynchronize", "cudaDeviceSynchronize");
  calls.add("cuCtxSynchronize_v2", [](Call& call, ContextHandle handle) {
    named_or_current(call, handle);
    synchronize_context(call);
  });
  calls.add("cuCtxRecordEvent", [](Call& call, ContextHandle handle, EventHandle event) {
    record_event_in(call, event, named_or_current(call, handle));
  });
  calls.add("cuCtxWaitEvent", [](Call& call, ContextHandle handle, EventHandle event) {
    make_context_wait(call, named_or_current(call, handle), event);
  });
  calls.add("cuCtxEnablePeerAccess", [](Call& call, ContextHandle peer, unsigned flags) {
    require(flags == 0);
    enable_peer_access(call, active_context_at(call, peer).device);
  });
  calls.add("cuCtxDisablePeerAccess", [](Call& call, ContextHandle peer) {
    require(active_context_at(call, peer).device != call.device(), Error::peer_access_not_enabled);
    disable_peer_access(call, active_context_at(call, peer).device);
  });
}

}  // namespace warpcheck::driver
