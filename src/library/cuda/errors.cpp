#include "library/cuda/errors.hpp"

#include <array>

#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::library::cuda {
namespace {

using report::grouped;
using report::Kind;

constexpr size_t kMostListedLaunches = 10;

// The values are part of CUDA's ABI.
std::optional<Kind> kind_of_fault(int error) {
  switch (error) {
    case 700:  // cudaErrorIllegalAddress
    case 717:  // cudaErrorInvalidAddressSpace
      return Kind::invalid_address;
    case 702:  // cudaErrorLaunchTimeout
      return Kind::deadlock;
    case 710:  // cudaErrorAssert
      return Kind::assertion;
    case 714:  // cudaErrorHardwareStackError
      return Kind::stack_overflow;
    case 715:  // cudaErrorIllegalInstruction
    case 718:  // cudaErrorInvalidPc
    case 719:  // cudaErrorLaunchFailure
      return Kind::trap;
    case 716:  // cudaErrorMisalignedAddress
      return Kind::misaligned;
    default:
      return std::nullopt;
  }
}

std::string launch_text(const Launch& launch) {
  std::string text = report::short_name(launch.site->kernel) + shape_text(launch.grid, launch.block);
  if (launch.site->place.line != 0) text += " at " + report::place_of(launch.site->place);
  if (launch.times > 1) text += ", " + report::counted(launch.times, "time");
  return launch.is_captured ? text + ", in a graph" : text;
}

void list_launches(const LaunchHistory& history, report::Finding& finding) {
  const std::vector<Launch> launches = history.launches();
  if (launches.empty()) {
    finding.notes.emplace_back("the library saw no launch since the last clean synchronisation");
    return;
  }
  finding.notes.emplace_back("launches since the last clean synchronisation, latest last:");
  const size_t first = launches.size() - std::min(launches.size(), kMostListedLaunches);
  if (first > 0) {
    finding.notes.push_back((history.has_gaps() ? "  more than " : "  ") +
                            report::counted(first, "earlier one"));
  }
  for (size_t at = first; at < launches.size(); ++at)
    finding.notes.push_back("  " + launch_text(launches[at]));
  finding.help = launches.size() > 1
                     ? "run with WARPCHECK_SYNC=1 to find the launch, or under `warpcheck` to find the line"
                     : "run under `warpcheck` to find the line";
}

std::string signed_text(index_t number) { return number < 0 ? std::to_string(number) : grouped(number); }

// Returns whether all three are within their limits.
bool check_dims(const char* name, const dims& size, const int (&limits)[3],
                std::vector<std::string>& problems) {
  const size_t known = problems.size();
  const std::array<index_t, 3> values{size.x, size.y, size.z};
  for (size_t axis = 0; axis < values.size(); ++axis) {
    if (values[axis] >= 1 && values[axis] <= limits[axis]) continue;
    problems.push_back(std::string(name) + '.' + "xyz"[axis] + " is " + signed_text(values[axis]) +
                       (values[axis] < 1 ? ", but must be at least 1"
                                         : ", but the device allows at most " + grouped(limits[axis])));
  }
  return problems.size() == known;
}

void check_threads(index_t threads, const detail::launch_limits& limits, std::vector<std::string>& problems) {
  const std::string asked = "a block has " + grouped(threads) + " threads, but ";
  if (threads > limits.device_threads) {
    problems.push_back(asked + "the device allows at most " + grouped(limits.device_threads));
  } else if (threads > limits.kernel_threads) {
    problems.push_back(asked + "this kernel allows at most " + grouped(limits.kernel_threads) +
                       ", by its launch bounds or its " +
                       report::counted(limits.kernel_registers, "register") + " a thread");
  }
}

void check_shared(size_t bytes, const detail::launch_limits& limits, report::Finding& finding) {
  if (bytes <= static_cast<size_t>(limits.dynamic_shared_bytes)) return;
  const std::string asked = "a block has " + grouped(bytes) + " bytes of dynamic shared memory, but ";
  const auto room = static_cast<size_t>(std::max(limits.opt_in_shared_bytes - limits.static_shared_bytes, 0));
  if (bytes > room) {
    finding.notes.push_back(asked + "the device allows at most " + grouped(room) +
                            " beside the kernel's static " + grouped(limits.static_shared_bytes));
  } else {
    finding.notes.push_back(asked + "this kernel allows at most " + grouped(limits.dynamic_shared_bytes));
    finding.help = "raise the kernel's cudaFuncAttributeMaxDynamicSharedMemorySize with cudaFuncSetAttribute";
  }
}

}  // namespace

bool is_kernel_fault(int error) { return kind_of_fault(error).has_value(); }

Failure describe_error(const detail::cuda_api& api, int error, const std::string& call, report::Stack stack,
                       const LaunchHistory* history) {
  report::Finding finding{
      .kind = kind_of_fault(error).value_or(Kind::api_error),
      .message = '`' + call + "` failed with " + api.error_name(error) + ": " + api.error_text(error),
      .stack = std::move(stack)};
  if (is_kernel_fault(error) && history != nullptr) list_launches(*history, finding);
  return {std::move(finding)};
}

std::optional<Failure> explain_shape(const LaunchSite& site, const shape& launched,
                                     const detail::launch_limits& limits) {
  report::Finding finding{.kind = Kind::invalid_launch,
                          .kernel = site.kernel,
                          .launch_shape = shape_text(launched.grid, launched.block),
                          .stack = {site.place}};
  check_dims("grid", launched.grid, limits.grid, finding.notes);
  if (check_dims("block", launched.block, limits.block, finding.notes)) {
    check_threads(launched.block.x * launched.block.y * launched.block.z, limits, finding.notes);
  }
  check_shared(launched.shared_bytes, limits, finding);
  if (finding.notes.empty()) return std::nullopt;
  finding.message = finding.notes.front();
  finding.notes.erase(finding.notes.begin());
  if (launched.grid.x == 0) finding.help = "wc::cover(n) gives a valid shape for any n, 0 included";
  return Failure{std::move(finding)};
}

}  // namespace warpcheck::library::cuda
