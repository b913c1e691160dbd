// What happens on the host around each launch.
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "library/delivery.hpp"
#include "library/launches.hpp"
#include "library/opencl/queues.hpp"
#include "library/opencl/signature.hpp"
#include "library/queue_log.hpp"

namespace warpcheck::library::opencl {
namespace {

using detail::opencl_launch;
using detail::opencl_sizes;

uint32_t site_number(const Signature& signature, const detail::source_place& place) {
  using Key = std::tuple<std::string, int, std::string, std::vector<std::string>>;
  static std::mutex mutex;
  static auto& numbers = *new std::map<Key, uint32_t>;  // Static destructors may launch kernels.
  const std::vector<std::string>& parameters = signature.own_parameters();
  const std::scoped_lock lock(mutex);
  uint32_t& number = numbers[{place.file, place.line, signature.name(), parameters}];
  if (number != 0) return number;
  LaunchSite& site = add_launch_site(signature.name(), frame_of(place), parameters);
  for (uint32_t index = 0; index < parameters.size(); ++index)
    describe_view(&site, index, {nullptr, nullptr, static_cast<int>(index)});
  return number = site.number;
}

const size_t* values_of(const opencl_sizes& sizes) {
  return sizes.dimensions == 0 ? nullptr : sizes.values.data();
}

std::string text_of(const opencl_sizes& sizes) {
  return fmt::format("{}", fmt::join(std::span(sizes.values).first(sizes.dimensions), "x"));
}

void check_dimensions(const Signature& signature, const opencl_launch& launch) {
  const size_t dimensions = launch.global.dimensions;
  const auto agrees = [&](const opencl_sizes& sizes) {
    return sizes.dimensions == 0 || sizes.dimensions == dimensions;
  };
  if (dimensions >= 1 && dimensions <= 3 && agrees(launch.local) && agrees(launch.offset)) return;
  signature.refuse(kInvalidWorkDimension,
                   fmt::format("the global size, local size and offset have {}, {} and {} dimensions",
                               dimensions, launch.local.dimensions, launch.offset.dimensions));
}

std::string remedy_for(int error, const Caller& caller, const opencl_launch& launch) {
  if (error == kInvalidKernelArgs)
    return "set every argument, and those that WC_CHECKS lists with wc::opencl::set_arg or launch";
  if (error != kInvalidWorkGroupSize && error != kInvalidWorkItemSize) return "";
  const shape_limits limits = opencl_limits(caller, launch.queue, launch.kernel);
  return fmt::format("a group of this kernel has at most {} work-items, within {}x{}x{}{}", limits.threads,
                     limits.block.x, limits.block.y, limits.block.z,
                     opencl_allows_non_uniform(caller, launch.queue, launch.kernel)
                         ? ""
                         : ", and must divide the global size");
}

}  // namespace
}  // namespace warpcheck::library::opencl

namespace warpcheck::detail {

using namespace library::opencl;

void enqueue_opencl(opencl_caller caller, const opencl_launch& launch) {
  library::refuse_traps("OpenCL", caller.place);
  const Signature signature(caller, launch.kernel);
  check_dimensions(signature, launch);
  int error = kSuccess;
  with_log_of(caller, launch.queue, [&](_cl_mem* log) {
    if (signature.has_checks()) signature.set_log(log, site_number(signature, caller.place));
    error = caller.api.enqueue_kernel(
        launch.queue, launch.kernel, static_cast<unsigned>(launch.global.dimensions),
        values_of(launch.offset), values_of(launch.global), values_of(launch.local),
        static_cast<unsigned>(launch.wait_list.size()),
        launch.wait_list.empty() ? nullptr : launch.wait_list.data(), launch.event);
  });
  if (error != kSuccess) {
    signature.refuse(error,
                     "launching " + text_of(launch.global) + " work-items" +
                         (launch.local.dimensions == 0 ? "" : " in groups of " + text_of(launch.local)),
                     remedy_for(error, caller, launch));
  }
  if (library::launches_are_synchronous()) synchronize_opencl(caller, launch.queue);
}

}  // namespace warpcheck::detail
