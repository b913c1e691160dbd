#include "api/runtime/launches.hpp"

#include <cuda.h>

#include <cstring>

#include "api/runtime/registration.hpp"
#include "device/memory/allocations.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::runtime {
namespace {

// The list has pairs of a key and a value.
std::span<const std::byte> buffer_in(void** extra) {
  const std::byte* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = given(static_cast<const size_t*>(extra[1]));
  }
  return given_array(buffer, size);
}

// What <<<>>> was given, while the arguments, which may launch kernels of their own, are evaluated.
struct Configuration {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  size_t shared;
  cudaStream_t stream;
};
thread_local std::array<Configuration, 32> configurations;
thread_local size_t configuration_count;

unsigned push_configuration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations[configuration_count++ % configurations.size()] = {
      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared, stream};
  return 0;
}

cudaError_t pop_configuration(std::array<unsigned, 3>* grid, std::array<unsigned, 3>* block, size_t* shared,
                              cudaStream_t* stream) {
  if (configuration_count == 0) return last_error() = cudaErrorMissingConfiguration;
  const Configuration& latest = configurations[--configuration_count % configurations.size()];
  std::tie(*grid, *block, *shared, *stream) =
      std::tie(latest.grid, latest.block, latest.shared, latest.stream);
  return cudaSuccess;
}

}  // namespace

void apply_attribute(LaunchRequest& request, const cudaLaunchAttribute& attribute) {
  constexpr int kNvlinkScheduling = 16;  // New in CUDA 13.
  const cudaLaunchAttributeValue& value = attribute.val;
  int id = 0;
  std::memcpy(&id, &attribute.id, sizeof id);
  switch (id) {
    case cudaLaunchAttributeCooperative:
      request.is_cooperative = value.cooperative != 0;
      return;
    case cudaLaunchAttributeClusterDimension:
      request.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      return;
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
      loader::refuse("launches that record an event of their own are not supported");
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      if (value.deviceUpdatableKernelNode.deviceUpdatable != 0)
        loader::refuse("graph nodes that kernels update are not supported");
      throw CallError{Error::not_supported};
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      request.may_start_early = value.programmaticStreamSerializationAllowed != 0;
      return;
    // These only tune a GPU's caches and scheduling.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePreferredClusterDimension:  // A GPU may always fall back on the other shape.
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case kNvlinkScheduling:
      return;
    default:
      throw CallError{Error::invalid_value};
  }
}

LaunchRequest request_of(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                         void** extra) {
  LaunchRequest request{
      &kernel_at(function), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, arguments, shared};
  if (extra != nullptr && *extra != CU_LAUNCH_PARAM_END) {
    require(arguments == nullptr);
    request.packed = buffer_in(extra);
  }
  return request;
}

LaunchRequest request_of(const cudaLaunchConfig_t& config, const void* function, void** arguments,
                         void** extra) {
  LaunchRequest request =
      request_of(function, config.gridDim, config.blockDim, arguments, config.dynamicSmemBytes, extra);
  for (const cudaLaunchAttribute& attribute : given_array(config.attrs, config.numAttrs))
    apply_attribute(request, attribute);
  return request;
}

void add_launch_calls(Calls& calls) {
  calls.add_plain("__cudaPushCallConfiguration", push_configuration);
  calls.add_plain("__cudaPopCallConfiguration", pop_configuration);
  // A kernel's handle is its host function.
  calls.add_plain(
      "__cudaGetKernel", +[](const void** kernel, const void* function) {
        *kernel = function;
        return cudaSuccess;
      });
  calls.add("cudaGetKernel",
            [](Call&, const void** kernel, const void* function) { given(kernel) = &kernel_at(function); });
  calls.add_alias("cudaGetFuncBySymbol", "cudaGetKernel");
  calls.add(
      "cudaLaunchKernel",
      [](Call& call, const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
         StreamHandle stream) { launch(call, request_of(function, grid, block, arguments, shared), stream); },
      kLaunches);
  calls.add_alias("__cudaLaunchKernel", "cudaLaunchKernel");
  calls.add(
      "cudaLaunchCooperativeKernel",
      [](Call& call, const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
         StreamHandle stream) {
        LaunchRequest request = request_of(function, grid, block, arguments, shared);
        request.is_cooperative = true;
        launch(call, request, stream);
      },
      kLaunches);
  calls.add(
      "cudaLaunchKernelExC",
      [](Call& call, const cudaLaunchConfig_t* config, const void* function, void** arguments) {
        const LaunchRequest request = request_of(given(config), function, arguments);
        launch(call, request, {address_of(config->stream)});
      },
      kLaunches);
}

}  // namespace warpcheck::runtime
