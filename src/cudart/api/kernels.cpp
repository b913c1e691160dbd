#include "cudart/api/kernels.hpp"

#include <fmt/format.h>

#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"
#include "cudart/selection.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::cudart {
namespace {

using report::counted;
using report::grouped;

// Only ptxas knows the real number. This one limits no launch.
constexpr int kAssumedRegisters = 32;

struct Function {
  HostKernel& host;
  machine::Kernel& kernel;
  std::optional<int>& dynamic_shared_limit;

  uint64_t most_threads() const {
    return kernel.function().most_threads != 0
               ? std::min<uint64_t>(kernel.function().most_threads, kMostThreadsInBlock)
               : kMostThreadsInBlock;
  }
  int64_t most_dynamic_shared() const {
    return dynamic_shared_limit.value_or(kDefaultSharedLimit -
                                         static_cast<int64_t>(kernel.static_shared_size()));
  }
};

HostKernel& host_kernel(const Call& call, const void* function) {
  require(function != nullptr, cudaErrorInvalidDeviceFunction);
  HostKernel* host = call.runtime().registry.kernel(function);
  require(host != nullptr, cudaErrorInvalidResourceHandle);
  return *host;
}

Function function_at(Call& call, const void* address) {
  HostKernel& host = host_kernel(call, address);
  machine::Program& program = call.program_of(*host.binary);
  const machine::Definition definition = program.resolve(host.name);
  if (definition.function == nullptr) {
    refuse(
        "the program has no PTX for the kernel " + report::short_name(report::signature_of(host.name).name),
        kRemedyForNoPtx);
  }
  return {host, program.kernel(definition), host.dynamic_shared_limits.at(call.device_index())};
}

struct Objection {
  std::string reason;
  std::string help;
  cudaError_t code = cudaErrorInvalidValue;
};

std::optional<std::string> objection_to_shape(const machine::LaunchConfig& config) {
  constexpr std::array<uint32_t, 3> kLargestGrid{INT32_MAX, 65535, 65535};
  constexpr std::array<uint32_t, 3> kLargestBlock{1024, 1024, 64};
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return "the grid is empty";
  if (config.block.x == 0 || config.block.y == 0 || config.block.z == 0) return "a block has no threads";
  for (size_t axis = 0; axis < 3; ++axis) {
    for (const auto& [name, size, most] : {std::tuple("grid", config.grid[axis], kLargestGrid.at(axis)),
                                           std::tuple("block", config.block[axis], kLargestBlock.at(axis))}) {
      if (size > most)
        return fmt::format("the {}'s {} is {}, and the limit is {}", name, "xyz"[axis], grouped(size),
                           grouped(most));
    }
  }
  if (config.block.count() > kMostThreadsInBlock)
    return fmt::format("a block has {} threads, and the limit is 1,024", grouped(config.block.count()));
  return std::nullopt;
}

std::optional<Objection> objection_to(const Call& call, const Function& function,
                                      const LaunchRequest& request, const machine::LaunchConfig& config) {
  if (const auto reason = objection_to_shape(config)) {
    return Objection{
        *reason, "",
        call.runtime().major_version == 12 ? cudaErrorInvalidConfiguration : cudaErrorInvalidValue};
  }
  if (config.block.count() > function.most_threads()) {
    return Objection{fmt::format("a block has {} threads, and the kernel's launch bounds allow {}",
                                 config.block.count(), function.most_threads())};
  }
  const std::vector<uint32_t>& required = function.kernel.function().required_shape;
  for (size_t axis = 0; axis < required.size(); ++axis) {
    if (required[axis] != config.block[axis]) return Objection{"the kernel requires another shape of block"};
  }
  if (function.most_dynamic_shared() < 0 ||
      request.dynamic_shared_size > static_cast<uint64_t>(function.most_dynamic_shared())) {
    return Objection{
        fmt::format("it asks for {} of dynamic shared memory, and the kernel's limit is {}",
                    counted(request.dynamic_shared_size, "byte"),
                    grouped(std::max<int64_t>(function.most_dynamic_shared(), 0))),
        fmt::format("cudaFuncSetAttribute can raise the limit, up to {} with the static arrays on this card",
                    grouped(call.context().card.most_shared()))};
  }
  if (request.is_cooperative && config.grid.count() > config.most_resident_blocks) {
    return Objection{fmt::format("a cooperative grid has {}, and the device holds {} at once",
                                 counted(config.grid.count(), "block"), grouped(config.most_resident_blocks)),
                     "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor",
                     cudaErrorCooperativeLaunchTooLarge};
  }
  return std::nullopt;
}

[[noreturn]] void reject(Call& call, const machine::Kernel& kernel, const machine::LaunchConfig& config,
                         const Objection& objection) {
  call.reporter().note_host(
      call.stack(), report::Kind::invalid_launch, detect::hash_of_pointer(&kernel),
      [&](report::Finding& finding) {
        finding.kernel = detect::kernel_name(kernel);
        finding.launch_shape = detect::shape_of(config);
        finding.stack = call.reporter().launch_stack(call.stack(), finding.kernel);
        finding.message = "the kernel does not run: " + objection.reason;
        finding.subject = "launch";
        finding.notes.push_back(fmt::format("the launch gives {}", name_of(objection.code)));
        finding.help = objection.help;
      });
  throw CallError{objection.code, true};
}

void launch(Call& call, const LaunchRequest& request, cudaStream_t handle) try {
  KernelWork work = checked_launch(call, request);
  Stream& stream = call.stream(handle);
  if (stream.device != work.config.device) {
    reject(call, *work.kernel, work.config,
           {fmt::format("its stream is on device {}, and the current device is {}", stream.device,
                        work.config.device),
            "", cudaErrorInvalidResourceHandle});
  }
  call.submit(stream, call.work(std::move(work)));
} catch (const CallError& error) {
  Call::spoil(call.stream(handle).end.capture, error);
}

void launch_with_attributes(Call& call, const cudaLaunchConfig_t& config, const void* function,
                            void** arguments) {
  LaunchRequest request{function, config.gridDim, config.blockDim, arguments, config.dynamicSmemBytes};
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& cluster = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeCooperative)
      request.is_cooperative = attribute.val.cooperative != 0;
    if (attribute.id == cudaLaunchAttributeClusterDimension && cluster.x * cluster.y * cluster.z > 1)
      refuse("launches with clusters are not supported", "");
    if (attribute.id == cudaLaunchAttributeProgrammaticEvent ||
        attribute.id == cudaLaunchAttributeLaunchCompletionEvent) {
      refuse("launches that record an event of their own are not supported", "");
    }
  }
  launch(call, request, config.stream);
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
  if (configuration_count == 0) return this_thread().last_error = cudaErrorMissingConfiguration;
  const Configuration& latest = configurations[--configuration_count % configurations.size()];
  std::tie(*grid, *block, *shared, *stream) =
      std::tie(latest.grid, latest.block, latest.shared, latest.stream);
  return cudaSuccess;
}

void add_launches(Calls& calls) {
  calls.add_plain("__cudaPushCallConfiguration", push_configuration);
  calls.add_plain("__cudaPopCallConfiguration", pop_configuration);
  // A kernel's handle is its host function.
  calls.add_plain(
      "__cudaGetKernel", +[](const void** kernel, const void* function) {
        *kernel = function;
        return cudaSuccess;
      });
  calls.add("cudaGetKernel", [](Call& call, const void** kernel, const void* function) {
    given(kernel) = &host_kernel(call, function);
  });
  calls.add("cudaLaunchKernel",
            [](Call& call, const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
               cudaStream_t stream) { launch(call, {function, grid, block, arguments, shared}, stream); });
  calls.add_alias("__cudaLaunchKernel", "cudaLaunchKernel");
  calls.add("cudaLaunchCooperativeKernel", [](Call& call, const void* function, dim3 grid, dim3 block,
                                              void** arguments, size_t shared, cudaStream_t stream) {
    launch(call, {function, grid, block, arguments, shared, true}, stream);
  });
  calls.add("cudaLaunchKernelExC",
            [](Call& call, const cudaLaunchConfig_t* config, const void* function, void** arguments) {
              launch_with_attributes(call, given(config), function, arguments);
            });
}

void add_attributes(Calls& calls) {
  calls.add("cudaFuncGetAttributes", [](Call& call, cudaFuncAttributes* attributes, const void* address) {
    const Function function = function_at(call, address);
    given(attributes) = {.sharedSizeBytes = function.kernel.static_shared_size(),
                         .localSizeBytes = function.kernel.entry().local_size,
                         .maxThreadsPerBlock = static_cast<int>(function.most_threads()),
                         .numRegs = kAssumedRegisters,
                         .ptxVersion = function.kernel.entry().module->arch(),
                         .binaryVersion = call.context().card.arch,
                         .maxDynamicSharedSizeBytes = static_cast<int>(function.most_dynamic_shared()),
                         .preferredShmemCarveout = -1};
  });
  calls.add("cudaFuncSetAttribute",
            [](Call& call, const void* address, cudaFuncAttribute attribute, int value) {
              const Function function = function_at(call, address);
              if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
              require(value >= 0 && value + function.kernel.static_shared_size() <=
                                        static_cast<uint64_t>(call.context().card.most_shared()));
              function.dynamic_shared_limit = value;
            });
  calls.add("cudaFuncSetCacheConfig", [](Call& call, const void* function) { host_kernel(call, function); });
  calls.add_alias("cudaFuncSetSharedMemConfig", "cudaFuncSetCacheConfig");
  calls.add("cudaFuncGetName", [](Call& call, const char** name, const void* function) {
    given(name) = host_kernel(call, function).name.c_str();
  });
  calls.add("cudaFuncGetParamInfo", [](Call& call, const void* address, size_t index, size_t* offset,
                                       size_t* size) {
    const std::vector<machine::Parameter>& parameters = function_at(call, address).kernel.parameters();
    require(index < parameters.size());
    given(offset) = parameters[index].offset;
    if (size != nullptr) *size = parameters[index].size;
  });
  calls.add("cudaOccupancyMaxActiveBlocksPerMultiprocessor", [](Call& call, int* blocks, const void* address,
                                                                int threads, size_t shared) {
    const Function function = function_at(call, address);
    require(threads > 0);
    const bool fits = static_cast<int64_t>(shared) <= function.most_dynamic_shared();
    given(blocks) =
        fits ? call.context().card.occupancy(threads, function.kernel.static_shared_size() + shared) : 0;
  });
  calls.add_alias("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
                  "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
  calls.add("cudaOccupancyAvailableDynamicSMemPerBlock", [](Call& call, size_t* shared, const void* address,
                                                            int blocks, int threads) {
    const Function function = function_at(call, address);
    const Card& card = call.context().card;
    require(blocks > 0 && threads > 0 &&
            blocks <= card.occupancy(threads, function.kernel.static_shared_size()));
    const int64_t share = card.shared_per_multiprocessor / blocks / 256 * 256 - card.reserved_shared;
    given(shared) = std::clamp<int64_t>(share - static_cast<int64_t>(function.kernel.static_shared_size()), 0,
                                        function.most_dynamic_shared());
  });
}

}  // namespace

KernelWork checked_launch(Call& call, const LaunchRequest& request) {
  const Function function = function_at(call, request.function);
  machine::Kernel& kernel = function.kernel;
  if (kernel.function().needs_cluster)
    refuse("the kernel " + detect::kernel_name(kernel) + " runs in clusters, which are not supported", "");
  const Card& card = call.context().card;
  Device& device = call.device();
  machine::LaunchConfig config{.grid = {request.grid.x, request.grid.y, request.grid.z},
                               .block = {request.block.x, request.block.y, request.block.z},
                               .dynamic_shared_size = static_cast<uint32_t>(request.dynamic_shared_size),
                               .device = call.device_index(),
                               .reachable_devices = device.reachable_devices,
                               .multiprocessors = static_cast<uint32_t>(card.multiprocessors),
                               .heap_limit = device.limits[cudaLimitMallocHeapSize]};
  config.most_resident_blocks =
      uint64_t{config.multiprocessors} *
      card.occupancy(config.block.count(), kernel.static_shared_size() + config.dynamic_shared_size);
  if (const auto objection = objection_to(call, function, request, config))
    reject(call, kernel, config, *objection);

  config.is_checked = is_selected(call.context(), kernel);
  require(request.arguments != nullptr || kernel.parameters().empty());
  config.arguments.resize(kernel.arguments_size() + machine::kRegionSlack);
  for (size_t index = 0; index < kernel.parameters().size(); ++index) {
    const auto [offset, size] = kernel.parameters()[index];
    std::memcpy(&config.arguments[offset], &given(static_cast<const char*>(request.arguments[index])), size);
  }
  return {&kernel, std::move(config), request.is_cooperative, request.function};
}

void add_kernel_calls(Calls& calls) {
  add_launches(calls);
  add_attributes(calls);
}

}  // namespace warpcheck::cudart
