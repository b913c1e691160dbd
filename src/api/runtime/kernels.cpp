// What a program can ask of a kernel, and set for it.
#include "device/kernels.hpp"

#include "api/runtime/launches.hpp"
#include "api/runtime/registration.hpp"
#include "device/clusters.hpp"

namespace warpcheck::runtime {
namespace {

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
  calls.add("cudaOccupancyMaxPotentialClusterSize",
            [](Call& call, int* size, const void* function, const cudaLaunchConfig_t* config) {
              given(size) = largest_cluster(call, request_of(given(config), function));
            });
  calls.add("cudaOccupancyMaxActiveClusters",
            [](Call& call, int* count, const void* function, const cudaLaunchConfig_t* config) {
              given(count) = most_resident_clusters(call, request_of(given(config), function));
            });
  calls.add("cudaOccupancyAvailableDynamicSMemPerBlock",
            [](Call& call, size_t* shared, const void* function, int blocks, int threads) {
              given(shared) = LoadedKernel(call, kernel_at(function)).dynamic_shared_for(blocks, threads);
            });
}

}  // namespace

void set_kernel_attribute(Call& call, KernelSymbol& kernel, int attribute, int value) {
  KernelSettings& settings = settings_of(call, kernel);
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return set_most_dynamic_shared(call, kernel, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared);
      settings.shared_carveout = value;
      return;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      return set_required_cluster(LoadedKernel(call, kernel),
                                  attribute - cudaFuncAttributeRequiredClusterWidth, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      settings.allows_large_clusters = value != 0;
      return;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      settings.cluster_scheduling = value;
      return;
    default:
      // Libraries try an attribute that is newer than this driver, and do without it. That earns no warning.
      throw CallError{Error::invalid_value, attribute > cudaFuncAttributeMax};
  }
}

void add_kernel_calls(Calls& calls) {
  calls.add("cudaFuncGetAttributes", [](Call& call, cudaFuncAttributes* attributes, const void* function) {
    const KernelFacts facts = facts_of(call, kernel_at(function));
    const KernelSettings& settings = settings_of(call, kernel_at(function));
    given(attributes) = {.sharedSizeBytes = facts.static_shared_size,
                         .constSizeBytes = facts.constant_size,
                         .localSizeBytes = facts.local_size,
                         .maxThreadsPerBlock = static_cast<int>(facts.most_threads),
                         .numRegs = static_cast<int>(facts.registers),
                         .ptxVersion = facts.ptx_arch,
                         .binaryVersion = call.platform().card.arch,
                         .maxDynamicSharedSizeBytes = static_cast<int>(facts.most_dynamic_shared),
                         .preferredShmemCarveout = settings.shared_carveout,
                         .clusterDimMustBeSet = facts.needs_cluster ? 1 : 0,
                         .requiredClusterWidth = static_cast<int>(facts.cluster[0]),
                         .requiredClusterHeight = static_cast<int>(facts.cluster[1]),
                         .requiredClusterDepth = static_cast<int>(facts.cluster[2]),
                         .clusterSchedulingPolicyPreference = settings.cluster_scheduling,
                         .nonPortableClusterSizeAllowed = settings.allows_large_clusters ? 1 : 0};
  });
  calls.add("cudaFuncSetAttribute", [](Call& call, const void* function, int attribute, int value) {
    set_kernel_attribute(call, kernel_at(function), attribute, value);
  });
  calls.add("cudaKernelSetAttributeForDevice",
            [](Call& call, const void* kernel, int attribute, int value, int device) {
              call.act_in(call.checked_device(device));
              set_kernel_attribute(call, kernel_at(kernel), attribute, value);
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
              // Failing is the only way in which this tells how many parameters there are.
              if (index >= parameters.size()) throw CallError{Error::invalid_value, true};
              given(offset) = parameters[index].offset;
              set_if_wanted(size, parameters[index].size);
            });
  add_occupancy_calls(calls);
}

}  // namespace warpcheck::runtime
