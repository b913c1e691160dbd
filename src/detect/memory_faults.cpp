#include "detect/memory_faults.hpp"

#include <fmt/format.h>

#include "detect/gaps.hpp"
#include "detect/host_faults.hpp"
#include "report/text.hpp"

namespace warpcheck::detect {
namespace {

using machine::Rejection;
using machine::Space;

constexpr uint64_t kNullReach = uint64_t{1} << 22;

std::string_view name_of(Space space) {
  static constexpr std::array kNames{"generic", "global", "shared", "constant", "local", "parameter"};
  return kNames.at(static_cast<size_t>(space));
}

bool is_through_null(const Target& target, uint64_t address) {
  return !target.region && (target.argument ? target.pointer == 0 : address + kNullReach < 2 * kNullReach);
}

void describe_stray(Finding& finding, const std::string& action, const Target& target, uint64_t address) {
  const bool is_null = is_through_null(target, address);
  const bool is_host = !is_null && address >> 47 == 0;
  const char* pointer = is_null ? "a null pointer" : is_host ? "a host pointer" : "a wild pointer";
  finding.kind = Kind::invalid_address;
  finding.message = action + " through " + (target.argument ? target.name() + ", " : "") + pointer;
  finding.notes.push_back(fmt::format("address {:#x} is in no memory that the device can reach", address));
  if (is_host)
    finding.help = "copy the data to memory from cudaMalloc, or use cudaMallocManaged or cudaMallocHost";
}

void describe_overrun(Finding& finding, const std::string& action, const Target& target,
                      const machine::Region& region, uint64_t address) {
  const bool is_before = static_cast<int64_t>(address - region.address) < 0;
  const char* side = is_before                     ? " before the start of "
                     : region.contains(address, 1) ? " across the end of "
                                                   : " past the end of ";
  finding.kind = Kind::out_of_bounds;
  finding.message = action + side + target.name();
  if (region.space == Space::shared && region.variable != nullptr && region.variable->size == 0) {
    finding.help =
        "dynamic shared memory has the size, in bytes, that the launch gives as its third parameter";
  }
}

std::optional<machine::Gap> gap_of(const machine::Access& access, const machine::RejectedAccess& rejected) {
  if (rejected.reason != Rejection::gap) return std::nullopt;
  return rejected.region->allocation->gap_in(rejected.address, access.mode.size,
                                             uint64_t{1} << access.warp.block().launch().config().device,
                                             access.mode.action != machine::Action::read);
}

std::string text_of(const BadAccess& access) {
  return fmt::format("{} of {}", detect::name_of(access.action), report::counted(access.size, "byte"));
}

void describe(Finding& finding, const BadAccess& rejected, const Target& target) {
  const std::string action = text_of(rejected);
  finding.kind = Kind::invalid_address;
  if (rejected.reason == Rejection::dead_frame) {
    finding.message = action + " in local memory that is no longer, or never was, this thread's";
    finding.help =
        "a pointer to a local variable is valid only in its own thread, until its function returns";
  } else if (!target.region) {
    describe_stray(finding, action, target, rejected.address);
  } else if (rejected.reason == Rejection::freed ||
             (target.region->allocation != nullptr && target.region->allocation->is_freed)) {
    finding.kind = Kind::use_after_free;
    finding.message = action + " through " + target.name() + ", whose memory has been freed";
  } else if (!target.region->contains(rejected.address, 1) || rejected.reason == Rejection::out_of_bounds) {
    describe_overrun(finding, action, target, *target.region, rejected.address);
  } else if (rejected.reason == Rejection::misaligned) {
    finding.kind = Kind::misaligned;
    finding.message =
        fmt::format("{} in {} is not aligned to {} bytes", action, target.name(), rejected.alignment);
    finding.notes.push_back(fmt::format("the address is {} past a multiple of {}",
                                        report::counted(rejected.address % rejected.alignment, "byte"),
                                        rejected.alignment));
    if (const machine::Allocation* own = target.region->allocation;
        own != nullptr && own->kind == machine::MemoryKind::array)
      finding.help = "a surface's x coordinate counts bytes, not elements";
  } else if (rejected.reason == Rejection::other_device) {
    finding.message = fmt::format("{} in {}, which is on device {}", action, target.name(),
                                  target.region->allocation->device);
    finding.help = target.region->allocation->is_stream_ordered
                       ? "peer access does not cover pools and graphs; call cudaMemPoolSetAccess, or give "
                         "the node accessDescs"
                       : "call cudaDeviceEnablePeerAccess, or launch on the device that holds the memory";
  } else if (rejected.reason == Rejection::read_only) {
    finding.message = action + " in " + target.name() + ", which a kernel can only read";
  } else {
    finding.message = fmt::format("{} in {}: the instruction cannot reach {} memory", action, target.name(),
                                  name_of(target.region->space));
  }
}

void add_target(Finding& finding, const BadAccess& access, const Target& target, const Reporter& reporter) {
  finding.subject =
      target.argument || (target.region && target.region->variable != nullptr) ? target.name() : "memory";
  finding.details["access"] = std::string(detect::name_of(access.action));
  finding.details["size"] = int64_t{access.size};
  target.explain(finding, access.address, reporter);
}

}  // namespace

void describe_bad_access(Finding& finding, const BadAccess& access, const Target& target,
                         const Reporter& reporter) {
  describe(finding, access, target);
  add_target(finding, access, target, reporter);
}

void MemoryFaults::on_rejected_access(const machine::Access& access,
                                      const machine::RejectedAccess& rejected) {
  const Place place = access.place();
  // How far an overrun goes makes no new fault, and nor does writing back what was read.
  const bool is_far_overrun =
      rejected.reason == Rejection::unmapped &&
      (machine::window_of(rejected.address) == Space::shared ||
       access.warp.block().launch().machine().memory.is_device_address(rejected.address));
  const Rejection reason = is_far_overrun ? Rejection::out_of_bounds : rejected.reason;
  const uint64_t key = hash_of(line_of(place), targets_.key_of(place), reason);
  reporter_.note(
      place, Kind::invalid_address, key,
      [&](Finding& finding) {
        const Target target = targets_.of(access, rejected.region, rejected.address);
        const BadAccess bad{access.mode.action, access.mode.size, access.mode.size, rejected.reason,
                            rejected.address};
        if (const auto gap = gap_of(access, rejected)) {
          finding.kind = Kind::invalid_address;
          describe_gap(finding, text_of(bad) + " through " + target.name(), *gap,
                       *rejected.region->allocation, reporter_);
          add_target(finding, bad, target, reporter_);
        } else {
          describe_bad_access(finding, bad, target, reporter_);
        }
        if (is_through_null(target, rejected.address))
          add_failed_allocation(finding, access.warp.block().launch().machine().memory, reporter_);
      },
      &access);
}

void MemoryFaults::on_bad_free(const Place& place, uint64_t address) {
  reporter_.note(place, Kind::invalid_free, line_of(place), [&](Finding& finding) {
    describe_bad_free(finding, "free", address, place.warp.block().launch().machine().memory, reporter_);
  });
}

}  // namespace warpcheck::detect
