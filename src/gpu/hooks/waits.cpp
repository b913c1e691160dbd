// The calls after which the program may know what a kernel has done, so that its findings are due.
#include "detect/host_faults.hpp"
#include "gpu/hooks/hook.hpp"
#include "gpu/process.hpp"
#include "gpu/replicas.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::gpu {
namespace {

using machine::Action;

CUresult wait(Call& call) {
  const CUresult result = call.forward();
  if (result == CUDA_ERROR_NOT_READY) return result;
  const Process::Lock lock = Process::instance().lock();
  Process::instance().harvest.after_wait(result);
  return result;
}

// The driver would accept a range in our padding, or in memory that we hold back.
bool rejects(const Call& call, Action action, uint64_t address, size_t size) {
  Process& process = Process::instance();
  const Process::Lock lock = process.lock();
  const BlockPtr& block = process.memory.allocation_at(address);
  if (block == nullptr || !block->may_be_held || size == 0) return false;
  if (block->is_freed() ? !process.quarantine.holds(block) : size <= block->end() - address) return false;
  Replicas replicas;
  replicas.add(block);
  detect::report_bad_range(process.reporter, {loader::capture_stack()}, replicas.memory(),
                           {call.name(), action, address, size});
  return true;
}

CUresult copy(Call& call, uint64_t to, uint64_t from, size_t size) {
  return rejects(call, Action::read, from, size) || rejects(call, Action::write, to, size)
             ? CUDA_ERROR_INVALID_VALUE
             : wait(call);
}

CUresult fill(Call& call, uint64_t to, unsigned /*value*/, size_t size) {
  return rejects(call, Action::write, to, size) ? CUDA_ERROR_INVALID_VALUE : call.forward();
}

// What a context's kernels have found is taken before it ends, and its memory is freed after.
CUresult end_context(const Call& call, CUcontext handle, bool surely_ends) {
  Process& process = Process::instance();
  const uint64_t number = handle != nullptr ? number_of_context(handle) : 0;
  if (number != 0 && surely_ends) process.drain(number);
  const CUresult result = call.forward();
  if (number == 0 || result != CUDA_SUCCESS || (!surely_ends && number_of_context(handle) == number))
    return result;
  const Process::Lock lock = process.lock();
  process.harvest.take_all();
  for (Context& context : process.catalog.contexts()) {
    if (context.number() == number) context.end();
  }
  process.quarantine.forget_context(number);
  process.memory.free_all_of(number, loader::capture_stack());
  return result;
}

CUresult destroy_context(Call& call, CUcontext context) { return end_context(call, context, true); }

std::map<CUdevice, CUcontext>& primary_contexts() {
  static auto* const all = new std::map<CUdevice, CUcontext>;
  return *all;
}

CUresult retain_primary_context(Call& call, CUcontext* context, CUdevice device) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) primary_contexts()[device] = *context;
  return result;
}

CUresult end_primary_context(Call& call, CUdevice device) {
  Process::Lock lock = Process::instance().lock();
  CUcontext context = primary_contexts()[device];
  lock.unlock();
  return end_context(call, context, call.name() == "cuDevicePrimaryCtxReset");
}

}  // namespace

WARPCHECK_HOOK("cuCtxSynchronize", wait)
WARPCHECK_HOOK("cuCtxSynchronize_v2", wait)
WARPCHECK_HOOK_PTSZ("cuStreamSynchronize", wait)
WARPCHECK_HOOK_PTSZ("cuStreamQuery", wait)
WARPCHECK_HOOK("cuEventSynchronize", wait)
WARPCHECK_HOOK("cuEventQuery", wait)
WARPCHECK_HOOK_PTDS("cuMemcpy2D_v2", wait)
WARPCHECK_HOOK_PTDS("cuMemcpy2DUnaligned_v2", wait)
WARPCHECK_HOOK_PTDS("cuMemcpy3D_v2", wait)
WARPCHECK_HOOK_PTDS("cuMemcpy", copy)
WARPCHECK_HOOK_PTDS("cuMemcpyHtoD_v2", copy)
WARPCHECK_HOOK_PTDS("cuMemcpyDtoH_v2", copy)
WARPCHECK_HOOK_PTDS("cuMemcpyDtoD_v2", copy)
WARPCHECK_HOOK_PTSZ("cuMemcpyAsync", copy)
WARPCHECK_HOOK_PTSZ("cuMemcpyHtoDAsync_v2", copy)
WARPCHECK_HOOK_PTSZ("cuMemcpyDtoHAsync_v2", copy)
WARPCHECK_HOOK_PTSZ("cuMemcpyDtoDAsync_v2", copy)
WARPCHECK_HOOK_PTDS("cuMemsetD8_v2", fill)
WARPCHECK_HOOK_PTSZ("cuMemsetD8Async", fill)
WARPCHECK_HOOK("cuCtxDestroy_v2", destroy_context)
WARPCHECK_HOOK("cuDevicePrimaryCtxRetain", retain_primary_context)
WARPCHECK_HOOK("cuDevicePrimaryCtxReset", end_primary_context)
WARPCHECK_HOOK("cuDevicePrimaryCtxReset_v2", end_primary_context)
WARPCHECK_HOOK("cuDevicePrimaryCtxRelease", end_primary_context)
WARPCHECK_HOOK("cuDevicePrimaryCtxRelease_v2", end_primary_context)

}  // namespace warpcheck::gpu
