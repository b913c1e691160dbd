// What a program can ask of a kernel, and set for it.
#include "device/kernels.hpp"

#include "api/runtime/registration.hpp"

namespace warpcheck::runtime {
namespace {

// For when the real number cannot be found out. This one limits no launch.
constexpr uint32_t kAssumedRegisters = 32;

void set_attribute(const LoadedKernel& kernel, int attribute, int value) {
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return kernel.set_most_dynamic_shared(value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
      kernel.settings.shared_carveout = value;
      return;
    case cudaFuncAttributeClusterDimMustBeSet:
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      kernel.settings.needs_cluster = kernel.settings.needs_cluster || value != 0;
      return;
    // These matter only to a launch with clusters.
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return;
    default:
      throw CallError{Error::invalid_value};
  }
}

void add_occupancy_calls(Calls& calls) {
  calls.add("cudaOccupancyMaxActiveBlocksPerMultiprocessor", [](Call& call, int* blocks, const void* function,
                                                                int threads, size_t shared) {
    given(blocks) = LoadedKernel(call, kernel_at(function)).blocks_per_multiprocessor(threads, shared);
  });
  calls.add("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
            [](Call& call, int* blocks, const void* function, int threads, size_t shared, unsigned flags) {
              require(flags <= cudaOccupancyDisableCachingOverride);
              given(blocks) =
                  LoadedKernel(call, kernel_at(function)).blocks_per_multiprocessor(threads, shared);
            });
  calls.add("cudaOccupancyAvailableDynamicSMemPerBlock",
            [](Call& call, size_t* shared, const void* function, int blocks, int threads) {
              given(shared) = LoadedKernel(call, kernel_at(function)).dynamic_shared_for(blocks, threads);
            });
}

}  // namespace

void add_kernel_calls(Calls& calls) {
  calls.add("cudaFuncGetAttributes", [](Call& call, cudaFuncAttributes* attributes, const void* function) {
    const LoadedKernel kernel(call, kernel_at(function));
    const uint32_t registers = kernel.registers().value_or(kAssumedRegisters);
    const uint64_t most_threads =
        std::min<uint64_t>(kernel.most_threads(), device::threads_with_registers(registers));
    given(attributes) = {.sharedSizeBytes = kernel.code.static_shared_size(),
                         .localSizeBytes = kernel.code.entry().local_size,
                         .maxThreadsPerBlock = static_cast<int>(most_threads),
                         .numRegs = static_cast<int>(registers),
                         .ptxVersion = kernel.code.entry().module->arch(),
                         .binaryVersion = kernel.card.arch,
                         .maxDynamicSharedSizeBytes = static_cast<int>(kernel.most_dynamic_shared()),
                         .preferredShmemCarveout = kernel.settings.shared_carveout};
  });
  calls.add("cudaFuncSetAttribute", [](Call& call, const void* function, int attribute, int value) {
    set_attribute(LoadedKernel(call, kernel_at(function)), attribute, value);
  });
  // These two only tune a GPU.
  calls.add("cudaFuncSetCacheConfig", [](Call&, const void* function, unsigned config) {
    kernel_at(function);
    require(config <= cudaFuncCachePreferEqual);
  });
  calls.add_alias("cudaFuncSetSharedMemConfig", "cudaFuncSetCacheConfig");
  calls.add("cudaFuncGetName", [](Call&, const char** name, const void* function) {
    given(name) = kernel_at(function).name.c_str();
  });
  calls.add("cudaFuncGetParamInfo",
            [](Call& call, const void* function, size_t index, size_t* offset, size_t* size) {
              const std::vector<machine::Parameter>& parameters =
                  LoadedKernel(call, kernel_at(function)).code.parameters();
              require(index < parameters.size());
              given(offset) = parameters[index].offset;
              set_if_wanted(size, parameters[index].size);
            });
  add_occupancy_calls(calls);
}

}  // namespace warpcheck::runtime
