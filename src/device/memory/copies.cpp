#include "device/memory/copies.hpp"

#include <fmt/format.h>

#include "detect/host_faults.hpp"
#include "detect/target.hpp"
#include "device/execution/transfers.hpp"
#include "device/graphs/capture.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

using machine::Action;
using machine::Allocation;
using machine::MemoryKind;

constexpr uint64_t kNullReach = 4096;

void check_range(Call& call, const Strided& range, const Extent& extent, Action action, Side side) {
  const uint64_t span = range.span_of(extent);
  const Allocation* allocation = allocation_at(call, range.address);
  const bool is_pageable =
      allocation == nullptr && !call.memory().is_device_address(range.address) && range.address >= kNullReach;
  if (allocation != nullptr && allocation->region.contains(range.address, span) &&
      detect::report_gap(call.reporter(), call.stack(), *allocation,
                         {call.name(), action, range.address, span}, kAnyDevice))
    throw CallError{Error::invalid_value, true};
  // A GPU goes by the address, and minds the side only where that claims pageable memory for the device.
  if (allocation != nullptr ? allocation->region.contains(range.address, span)
                            : is_pageable && side != Side::device)
    return;
  detect::report_bad_range(call.reporter(), call.stack(), call.memory(),
                           {call.name(), action, range.address, span});
  throw CallError{Error::invalid_value, true};
}

void forbid_heap_block(Call& call, const Strided& range) {
  const Allocation* allocation = allocation_at(call, range.address);
  if (allocation == nullptr || allocation->kind != MemoryKind::heap) return;
  call.fail(Error::invalid_value, report::Kind::invalid_address, [&](report::Finding& finding) {
    finding.message =
        fmt::format("{} cannot reach memory that a kernel allocated with malloc or new", call.name());
    finding.help = "have a kernel copy the data to or from memory that the host allocated";
    detect::add_history(finding, *allocation, call.reporter());
  });
}

Strided range_of(Call& call, const CopyEnd& end, const Extent& extent, Side side) {
  const auto [x, y, z] = end.start;
  if (end.array) {
    require(end.address == 0);
    const Strided range = range_in_array(call, end.array, end.start, extent);
    require(side != Side::host, Error::invalid_copy_direction);
    return range;
  }
  require(end.pitch >= x + extent.width || (extent.height <= 1 && extent.depth <= 1), Error::invalid_pitch);
  require(extent.depth <= 1 || end.rows_in_slice >= y + extent.height);
  const uint64_t slice_pitch = end.pitch * end.rows_in_slice;
  return {end.address + z * slice_pitch + y * end.pitch + x, end.pitch, slice_pitch};
}

// What lies at one end of a transfer.
struct Residence {
  Residence(const Call& call, const Strided& range) : allocation(memory_at(call, range.address)) {}

  bool is_pageable() const { return allocation == nullptr; }
  bool is_host_visible() const { return is_pageable() || allocation->is_host_visible(); }
  bool is_host() const {
    return is_host_visible() && (is_pageable() || allocation->kind != MemoryKind::managed);
  }
  bool is_synchronous() const { return allocation != nullptr && allocation->has_synchronous_transfers; }
  uint64_t device_bit() const { return is_host_visible() ? 0 : bit_of_device(allocation->device); }

  const Allocation* allocation;
};

// Such a call waits for the stream and then takes the data, which is still on its way when the call returns.
void upload_from_pageable(Call& call, Stream& stream, CopyWork copy) {
  const std::vector<OperationPtr> predecessors = predecessors_on(call, stream);
  copy.returns_early = true;
  const OperationPtr operation = submit(call, stream, call.work(std::move(copy)));
  call.platform().executor.wait_for(call.lock(), *operation);
  for (const OperationPtr& predecessor : predecessors) wait_for(call, predecessor);
  learn_of_failure(call, stream.device);
}

}  // namespace

CopyWork checked_copy(Call& call, Strided to, Strided from, Extent extent, Direction direction) {
  call.device();
  if (extent.empty()) return {.extent = extent};
  require(extent.height == 1 || (to.pitch >= extent.width && from.pitch >= extent.width),
          Error::invalid_pitch);
  check_range(call, to, extent, Action::write, direction.to);
  check_range(call, from, extent, Action::read, direction.from);
  forbid_heap_block(call, to);
  forbid_heap_block(call, from);
  return {to, from, extent};
}

CopyWork checked_copy_of_box(Call& call, const CopyEnd& to, const CopyEnd& from, Extent extent,
                             Direction direction) {
  const Strided target = range_of(call, to, extent, direction.to);
  const Strided source = range_of(call, from, extent, direction.from);
  return checked_copy(call, target, source, extent, direction);
}

void check_device_range(Call& call, uint64_t address, uint64_t size, Action action) {
  check_range(call, {address}, {size}, action, Side::device);
}

FillWork checked_fill(Call& call, Strided to, Extent extent, uint32_t value, uint32_t element_size) {
  call.device();
  require(element_size == 1 || element_size == 2 || element_size == 4);
  if (extent.empty()) return {.extent = extent};
  require(extent.height == 1 || to.pitch >= extent.width);
  check_range(call, to, extent, Action::write, Side::device);
  return {to, extent, value, element_size};
}

void submit_copy(Call& call, CopyWork copy, std::optional<StreamHandle> handle, uint64_t peers) {
  Stream& stream = stream_for_work(call, handle.value_or(StreamHandle()));
  const bool is_synchronous = !handle;
  if (is_synchronous) forbid_on_capturing(stream);
  if (copy.extent.empty()) return;
  const Residence to(call, copy.to);
  const Residence from(call, copy.from);
  const uint64_t devices = to.device_bit() | from.device_bit();
  const bool always_waits = is_synchronous && (call.context().flags.has_synchronous_transfers ||
                                               to.is_synchronous() || from.is_synchronous());
  if (is_synchronous && !always_waits && from.is_pageable() && devices == bit_of_device(stream.device))
    return upload_from_pageable(call, stream, std::move(copy));

  const bool waits = always_waits || to.is_pageable() || (to.is_host() && from.is_host()) ||
                     (is_synchronous && (to.is_host_visible() || from.is_host_visible()));
  // On an idle device the copy is over before the call returns.
  if (from.is_pageable() && !waits && !stream.end.capture && call.platform().timelines.has_unfinished())
    stage(copy);
  Work work = call.work(std::move(copy));
  const OperationPtr operation = is_synchronous && (peers != 0 || std::popcount(devices) > 1)
                                     ? submit_between_devices(call, stream, std::move(work),
                                                              peers | devices | bit_of_device(stream.device))
                                     : submit(call, stream, std::move(work));
  if (waits) wait_for(call, operation);
}

void submit_fill(Call& call, const FillWork& fill, std::optional<StreamHandle> handle) {
  Stream& stream = stream_for_work(call, handle.value_or(StreamHandle()));
  if (fill.extent.empty()) return;
  const Residence to(call, fill.to);
  const bool waits = !handle && (call.context().flags.has_synchronous_transfers || to.is_synchronous() ||
                                 to.is_host_visible());
  const OperationPtr operation = submit(call, stream, call.work(fill));
  if (waits) wait_for(call, operation);
}

}  // namespace warpcheck::device
