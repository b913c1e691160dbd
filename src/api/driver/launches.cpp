#include "api/runtime/launches.hpp"

#include "api/driver/calls.hpp"
#include "api/runtime/registration.hpp"
#include "device/clusters.hpp"
#include "device/kernels.hpp"
#include "device/memory/allocations.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

using runtime::request_of;

// The two APIs lay out an attribute alike.
cudaLaunchConfig_t config_of(const CUlaunchConfig& config) {
  const auto [grid_x, grid_y, grid_z, x, y, z, shared, stream, attributes, count] = config;
  return {{grid_x, grid_y, grid_z},
          {x, y, z},
          shared,
          stream,
          reinterpret_cast<cudaLaunchAttribute*>(attributes),
          count};
}

// The oldest form of launch is put together by several calls.
struct StagedLaunch {
  static constexpr size_t kMostBytes = 32764;

  dim3 block;
  size_t shared = 0;
  std::vector<std::byte> arguments = std::vector<std::byte>(kMostBytes);
  size_t size = 0;
};
struct StagedLaunches : std::map<const KernelSymbol*, StagedLaunch> {};

StagedLaunch& staged_for(const Call& call, const void* function) {
  return call.platform().state<StagedLaunches>()[&runtime::kernel_at(function)];
}

void stage_argument(const Call& call, const void* function, unsigned offset, const void* value,
                    unsigned size) {
  require(uint64_t{offset} + size <= StagedLaunch::kMostBytes);
  std::ranges::copy(given_array(static_cast<const std::byte*>(value), size),
                    staged_for(call, function).arguments.begin() + offset);
}

void launch_staged(Call& call, const void* function, dim3 grid, StreamHandle stream) {
  const StagedLaunch& staged = staged_for(call, function);
  LaunchRequest request = request_of(function, grid, staged.block, nullptr, staged.shared);
  request.packed = std::span(staged.arguments).first(staged.size);
  launch(call, request, stream);
}

void add_staged_launches(Calls& calls) {
  calls.add("cuFuncSetBlockShape", [](Call& call, const void* function, unsigned x, unsigned y, unsigned z) {
    staged_for(call, function).block = {x, y, z};
  });
  calls.add("cuFuncSetSharedSize", [](Call& call, const void* function, unsigned bytes) {
    staged_for(call, function).shared = bytes;
  });
  calls.add("cuParamSetSize", [](Call& call, const void* function, unsigned bytes) {
    require(bytes <= StagedLaunch::kMostBytes);
    staged_for(call, function).size = bytes;
  });
  calls.add("cuParamSeti", [](Call& call, const void* function, unsigned offset, unsigned value) {
    stage_argument(call, function, offset, &value, sizeof value);
  });
  calls.add("cuParamSetf", [](Call& call, const void* function, unsigned offset, float value) {
    stage_argument(call, function, offset, &value, sizeof value);
  });
  calls.add("cuParamSetv", [](Call& call, const void* function, unsigned offset, const void* value,
                              unsigned size) { stage_argument(call, function, offset, value, size); });
  calls.add(
      "cuLaunch", [](Call& call, const void* function) { launch_staged(call, function, {}, {}); }, kLaunches);
  calls.add(
      "cuLaunchGrid",
      [](Call& call, const void* function, unsigned x, unsigned y) {
        launch_staged(call, function, {x, y}, {});
      },
      kLaunches);
  calls.add(
      "cuLaunchGridAsync",
      [](Call& call, const void* function, unsigned x, unsigned y, StreamHandle stream) {
        launch_staged(call, function, {x, y}, stream);
      },
      kLaunches);
}

}  // namespace

void add_launch_calls(Calls& calls) {
  calls.add(
      "cuLaunchKernel",
      [](Call& call, const void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
         unsigned y, unsigned z, unsigned shared, StreamHandle stream, void** arguments, void** extra) {
        launch(call, request_of(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared, extra),
               stream);
      },
      kLaunches);
  calls.add(
      "cuLaunchCooperativeKernel",
      [](Call& call, const void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
         unsigned y, unsigned z, unsigned shared, StreamHandle stream, void** arguments) {
        LaunchRequest request = request_of(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared);
        request.is_cooperative = true;
        launch(call, request, stream);
      },
      kLaunches);
  calls.add(
      "cuLaunchKernelEx",
      [](Call& call, const CUlaunchConfig* config, const void* function, void** arguments, void** extra) {
        const LaunchRequest request = request_of(config_of(given(config)), function, arguments, extra);
        launch(call, request, {address_of(config->hStream)});
      },
      kLaunches);
  calls.add(
      "cuLaunchCooperativeKernelMultiDevice",
      [](Call& call, const CUDA_LAUNCH_PARAMS* launches, unsigned count) {
        if (count > 1) loader::refuse("one cooperative launch on several devices is not supported");
        require(count == 1);
        const auto [function, grid_x, grid_y, grid_z, x, y, z, shared, stream, arguments] = given(launches);
        LaunchRequest request = request_of(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared);
        request.is_cooperative = true;
        launch(call, request, {address_of(stream)});
      },
      kLaunches);
  calls.add("cuOccupancyMaxPotentialClusterSize",
            [](Call& call, int* size, const void* function, const CUlaunchConfig* config) {
              given(size) = largest_cluster(call, request_of(config_of(given(config)), function));
            });
  calls.add("cuOccupancyMaxActiveClusters",
            [](Call& call, int* count, const void* function, const CUlaunchConfig* config) {
              given(count) = most_resident_clusters(call, request_of(config_of(given(config)), function));
            });
  add_staged_launches(calls);
}

}  // namespace warpcheck::driver
