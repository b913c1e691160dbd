#include "device/launches.hpp"

#include <cstring>

#include <fmt/format.h>

#include "device/clusters.hpp"
#include "device/graphs/capture.hpp"
#include "device/kernels.hpp"
#include "device/labels.hpp"
#include "device/selection.hpp"
#include "device/streams.hpp"
#include "report/text.hpp"

namespace warpcheck::device {
namespace {

using report::counted;
using report::grouped;

// Why a GPU would turn a launch down.
struct Objection {
  std::string reason;
  std::string help;
  Error error = Error::invalid_value;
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

std::optional<Objection> objection_to(const LoadedKernel& kernel, const LaunchRequest& request,
                                      const machine::LaunchConfig& config) {
  if (const auto reason = objection_to_shape(config))
    return Objection{*reason, "", Error::invalid_launch_shape};
  if (const auto reason = objection_to_clusters(kernel, request))
    return Objection{*reason, "", Error::invalid_cluster_size};
  if (config.block.count() > kernel.most_threads()) {
    return Objection{fmt::format("a block has {} threads, and the kernel's launch bounds allow {}",
                                 config.block.count(), kernel.most_threads())};
  }
  const std::vector<uint32_t>& required = kernel.code.function().required_shape;
  for (size_t axis = 0; axis < required.size(); ++axis) {
    if (required[axis] != config.block[axis]) return Objection{"the kernel requires another shape of block"};
  }
  if (kernel.most_dynamic_shared() < 0 ||
      request.dynamic_shared_size > static_cast<uint64_t>(kernel.most_dynamic_shared())) {
    return Objection{
        fmt::format("it asks for {} of dynamic shared memory, and the kernel's limit is {}",
                    counted(request.dynamic_shared_size, "byte"),
                    grouped(std::max<int64_t>(kernel.most_dynamic_shared(), 0))),
        fmt::format("cudaFuncSetAttribute can raise the limit, up to {} with the static arrays on this card",
                    grouped(kernel.card.most_shared()))};
  }
  if (kernel.blocks_with_registers(config.block.count(), 1) == 0) {
    const uint32_t registers = kernel.registers().value_or(0);
    return Objection{
        fmt::format("a thread takes {} registers on sm_{}, so a block can have {} threads, and it has {}",
                    registers, kernel.card.arch, threads_with_registers(registers),
                    grouped(config.block.count())),
        fmt::format("use smaller blocks, or give the kernel __launch_bounds__({})", config.block.count()),
        Error::too_many_registers};
  }
  if (request.packed && request.packed->size() < kernel.code.arguments_size()) {
    return Objection{fmt::format("its buffer of arguments has {}, and the kernel takes {}",
                                 counted(request.packed->size(), "byte"), kernel.code.arguments_size()),
                     "place each argument at a multiple of its own alignment"};
  }
  if (request.packed && request.packed->size() > kernel.code.arguments_size()) {
    return Objection{fmt::format("its buffer of arguments has {}, and the kernel takes {}",
                                 counted(request.packed->size(), "byte"), kernel.code.arguments_size()),
                     "leave out the padding after the last argument", Error::too_many_registers};
  }
  if (request.is_cooperative && config.grid.count() > config.most_resident_blocks) {
    return Objection{fmt::format("a cooperative grid has {}, and the device holds {} at once",
                                 counted(config.grid.count(), "block"), grouped(config.most_resident_blocks)),
                     "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor",
                     Error::cooperative_grid_too_large};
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
        if (const auto name_of = call.caller().name_of_error)
          finding.notes.push_back(fmt::format("the launch gives {}", name_of(objection.error)));
        finding.help = objection.help;
      });
  throw CallError{objection.error, true};
}

std::vector<std::byte> packed_arguments(const machine::Kernel& kernel, const LaunchRequest& request) {
  std::vector<std::byte> packed(kernel.arguments_size() + machine::kRegionSlack);
  if (request.packed) {
    std::ranges::copy(request.packed->first(kernel.arguments_size()), packed.begin());
    return packed;
  }
  void** const arguments = request.arguments;
  require(arguments != nullptr || kernel.parameters().empty());
  for (size_t index = 0; index < kernel.parameters().size(); ++index) {
    const auto [offset, size] = kernel.parameters()[index];
    std::memcpy(&packed[offset], &given(static_cast<const char*>(arguments[index])), size);
  }
  return packed;
}

}  // namespace

KernelWork checked_launch(Call& call, const LaunchRequest& request) {
  const LoadedKernel kernel(call, *request.kernel);
  Context& context = call.context();
  machine::LaunchConfig config{.grid = request.grid,
                               .block = request.block,
                               .dynamic_shared_size = static_cast<uint32_t>(request.dynamic_shared_size),
                               .device = call.device(),
                               .reachable_devices = context.reachable_devices,
                               .multiprocessors = static_cast<uint32_t>(kernel.card.multiprocessors),
                               .heap_limit = context.limits[Limit::heap_size]};
  int occupancy = kernel.card.occupancy(config.block.count(),
                                        kernel.code.static_shared_size() + config.dynamic_shared_size);
  if (request.is_cooperative && config.grid.count() > config.multiprocessors)
    occupancy = kernel.blocks_with_registers(config.block.count(), occupancy);
  config.most_resident_blocks = uint64_t{config.multiprocessors} * occupancy;
  if (const auto objection = objection_to(kernel, request, config))
    reject(call, kernel.code, config, *objection);
  if (const std::optional<machine::Dim3> cluster = cluster_of(kernel, request)) {
    config.cluster = *cluster;
    config.has_explicit_clusters = true;
  }
  // Code for older cards has no way to wait, and libraries set the attribute for it all the same.
  config.may_start_early = request.may_start_early && kernel.code.entry().module->arch() >= 90;
  config.labels = labels_for_launch();
  config.is_checked = is_selected(call.platform(), kernel.code);
  config.arguments = packed_arguments(kernel.code, request);
  return {&kernel.code, std::move(config), request.is_cooperative, request.kernel};
}

void launch(Call& call, const LaunchRequest& request, StreamHandle handle) {
  Stream& stream = stream_for_work(call, handle);
  const Module& module = *request.kernel->module;
  // A library's kernel runs in its stream's context.
  if (module.is_programs_own() && module.owner == kNoContext) call.act_in(stream.context);
  try {
    KernelWork work;
    if (!loader::attempt_or_refuse([&] { work = checked_launch(call, request); }))
      throw CallError{Error::not_supported, true};
    if (stream.device != work.config.device) {
      reject(call, *work.kernel, work.config,
             {fmt::format("its stream is on device {}, and the current device is {}", stream.device,
                          work.config.device),
              "", Error::invalid_handle});
    }
    if (module.owner != kNoContext && module.owner != stream.context) {
      reject(call, *work.kernel, work.config,
             {"its module was loaded in another context",
              "load the module in each context, or load it as a library", Error::invalid_handle});
    }
    submit(call, stream, call.work(std::move(work)));
  } catch (const CallError& error) {
    invalidate(stream.end.capture, error);
  }
}

}  // namespace warpcheck::device
