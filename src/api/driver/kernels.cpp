// What a program can ask of a kernel, and set for it.
#include "device/kernels.hpp"

#include "api/driver/calls.hpp"
#include "api/runtime/launches.hpp"
#include "api/runtime/registration.hpp"
#include "device/libraries.hpp"

namespace warpcheck::driver {
namespace {

using runtime::kernel_at;

int64_t kernel_attribute(Call& call, KernelSymbol& kernel, unsigned attribute) {
  require(attribute < CU_FUNC_ATTRIBUTE_MAX);
  const KernelSettings& settings = settings_of(call, kernel);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return static_cast<int64_t>(facts_of(call, kernel).most_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return static_cast<int64_t>(facts_of(call, kernel).static_shared_size);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
      return static_cast<int64_t>(facts_of(call, kernel).constant_size);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return static_cast<int64_t>(facts_of(call, kernel).local_size);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return facts_of(call, kernel).registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return facts_of(call, kernel).ptx_arch;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return call.platform().card.arch;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return facts_of(call, kernel).most_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return settings.shared_carveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
      return facts_of(call, kernel).needs_cluster ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return facts_of(call, kernel).cluster.at(attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return settings.allows_large_clusters ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      return settings.cluster_scheduling;
    default:
      return 0;
  }
}

void suggest_block(Call& call, int* blocks, int* threads, const void* function, CUoccupancyB2DSize shared_for,
                   size_t shared, int most_threads) {
  const LoadedKernel kernel(call, kernel_at(function));
  const auto [size, count] = kernel.fullest_block(
      most_threads, [&](int each) { return shared_for != nullptr ? shared_for(each) : shared; });
  given(threads) = size;
  given(blocks) = count * kernel.card.multiprocessors;
}

void add_occupancy_calls(Calls& calls) {
  calls.add_twins({"OccupancyAvailableDynamicSMemPerBlock", "OccupancyMaxActiveBlocksPerMultiprocessor",
                   "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags"});
  calls.add("cuOccupancyMaxPotentialBlockSize",
            [](Call& call, int* blocks, int* threads, const void* function, CUoccupancyB2DSize shared_for,
               size_t shared, int most_threads) {
              suggest_block(call, blocks, threads, function, shared_for, shared, most_threads);
            });
  calls.add("cuOccupancyMaxPotentialBlockSizeWithFlags",
            [](Call& call, int* blocks, int* threads, const void* function, CUoccupancyB2DSize shared_for,
               size_t shared, int most_threads, unsigned flags) {
              require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
              suggest_block(call, blocks, threads, function, shared_for, shared, most_threads);
            });
}

}  // namespace

void add_kernel_calls(Calls& calls) {
  calls.add_twins({"FuncGetName", "FuncGetParamInfo", "FuncSetAttribute", "FuncSetCacheConfig",
                   "FuncSetSharedMemConfig"});
  calls.add("cuFuncGetAttribute", [](Call& call, int* value, unsigned attribute, const void* function) {
    given(value) = static_cast<int>(kernel_attribute(call, kernel_at(function), attribute));
  });
  calls.add("cuFuncGetModule", [](Call&, ModuleHandle* module, const void* function) {
    given(module) = handle_of(*kernel_at(function).module);
  });
  // The device loads a kernel when it needs it, so a program never has to.
  calls.add("cuFuncIsLoaded", [](Call&, CUfunctionLoadingState* state, const void* function) {
    kernel_at(function);
    given(state) = CU_FUNCTION_LOADING_STATE_LOADED;
  });
  calls.add("cuFuncLoad", [](Call&, const void* function) { kernel_at(function); });

  calls.add("cuKernelGetFunction", [](Call& call, const void** function, const void* kernel) {
    call.context();
    given(function) = &kernel_at(kernel);
  });
  calls.add("cuKernelGetAttribute",
            [](Call& call, int* value, unsigned attribute, const void* kernel, int device) {
              call.act_in(call.checked_device(device));
              given(value) = static_cast<int>(kernel_attribute(call, kernel_at(kernel), attribute));
            });
  calls.add("cuKernelSetAttribute", [](Call& call, int attribute, int value, const void* kernel, int device) {
    call.act_in(call.checked_device(device));
    runtime::set_kernel_attribute(call, kernel_at(kernel), attribute, value);
  });
  calls.add_alias("cuKernelGetLibrary", "cuFuncGetModule");
  calls.add_alias("cuKernelGetName", "cuFuncGetName");
  calls.add_alias("cuKernelGetParamInfo", "cuFuncGetParamInfo");
  calls.add_alias("cuKernelSetCacheConfig", "cuFuncSetCacheConfig");
  add_occupancy_calls(calls);
}

}  // namespace warpcheck::driver
