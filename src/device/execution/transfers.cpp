#include "device/execution/transfers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "detect/downloads.hpp"
#include "detect/host_faults.hpp"
#include "device/execution/checked_memory.hpp"
#include "device/execution/host_memory.hpp"
#include "device/per_device.hpp"

namespace warpcheck::device {
namespace {

using machine::Action;

template <class Visit>
void for_each_row(const Extent& extent, const Strided& first, const Strided& second, Visit visit) {
  for (uint64_t slice = 0; slice < extent.depth && !extent.empty(); ++slice) {
    for (uint64_t row = 0; row < extent.height; ++row) {
      visit(first.address + slice * first.slice_pitch + row * first.pitch,
            second.address + slice * second.slice_pitch + row * second.pitch);
    }
  }
}

// Calls `visit` with the offset and size of each part of a row. A long row may be what exhausts the machine's
// memory, so that is looked at between its parts.
template <class Visit>
void for_each_part(uint64_t width, Visit visit) {
  constexpr uint64_t kLargestPart = 64 << 20;
  for (uint64_t offset = 0; offset < width; offset += kLargestPart) {
    if (offset != 0) refuse_if_memory_is_short();
    visit(offset, std::min(width - offset, kLargestPart));
  }
}

// Pages that are given back read as zeros, and cost nothing until they are written.
void clear_device_storage(std::byte* bytes, uint64_t size) {
  const uint64_t page = getpagesize();
  const uint64_t head = std::min(size, -reinterpret_cast<uint64_t>(bytes) % page);
  const uint64_t whole_pages = (size - head) / page * page;
  std::memset(bytes, 0, head);
  madvise(bytes + head, whole_pages, MADV_DONTNEED);
  std::memset(bytes + head + whole_pages, 0, size - head - whole_pages);
}

void fill_row(std::byte* bytes, const FillWork& fill, bool is_device_storage) {
  constexpr uint64_t kSmallestDiscard = 256 << 20;
  if (fill.value == 0 && is_device_storage && fill.extent.width >= kSmallestDiscard)
    return clear_device_storage(bytes, fill.extent.width);
  for_each_part(fill.extent.width, [&](uint64_t offset, uint64_t size) {
    if (fill.element_size == 1) std::memset(bytes + offset, static_cast<int>(fill.value), size);
    for (uint64_t at = 0; fill.element_size > 1 && at < size; at += fill.element_size)
      std::memcpy(bytes + offset + at, &fill.value, fill.element_size);
  });
}

void copy_row(std::byte* to, const std::byte* from, uint64_t width) {
  const bool overlaps_ahead = reinterpret_cast<uint64_t>(to) - reinterpret_cast<uint64_t>(from) < width;
  for_each_part(width, [&](uint64_t offset, uint64_t size) {
    if (overlaps_ahead) offset = width - offset - size;
    std::memmove(to + offset, from + offset, size);
  });
}

class Transfer {
 public:
  Transfer(const Work& work, machine::Memory& memory, detect::Checker& checker)
      : work_(work), memory_(memory), checker_(checker) {}

  void operator()(const CopyWork& copy) {
    const machine::Region* to = nullptr;
    const machine::Region* from = nullptr;
    if (!find(to, copy.to, copy.extent, Action::write) || !find(from, copy.from, copy.extent, Action::read))
      return;
    if (from != nullptr && (to == nullptr || to->allocation->is_host_visible())) downloaded_ = from;
    for_each_row(copy.extent, copy.to, copy.from, [&](uint64_t target, uint64_t source) {
      copy_row(bytes_at(to, target), bytes_at(from, source), copy.extent.width);
      if (from != nullptr) footprint_.add_range(source, copy.extent.width, false);
      note_written(to, target, copy.extent.width, from, source);
    });
  }

  void operator()(const FillWork& fill) {
    const machine::Region* to = nullptr;
    if (!find(to, fill.to, fill.extent, Action::write)) return;
    for_each_row(fill.extent, fill.to, fill.to, [&](uint64_t target, uint64_t /*again*/) {
      fill_row(bytes_at(to, target), fill,
               to != nullptr && to->allocation->kind == machine::MemoryKind::device);
      note_written(to, target, fill.extent.width, nullptr, 0);
    });
  }

  void operator()(const LifetimeWork& lifetime) {
    if (lifetime.unmapped_size != 0)
      return footprint_.add_range(lifetime.address, lifetime.unmapped_size, true);
    machine::Allocation* allocation = memory_.find(lifetime.address);
    if (allocation != nullptr && allocation->keeps_range && !lifetime.frees) memory_.back(*allocation);
    if (allocation == nullptr || allocation->is_freed) return;
    footprint_.add_range(lifetime.address, allocation->region.size, true);
    if (lifetime.frees) memory_.free(*allocation, work_.issued_at);
  }

  void operator()(const CheckedWork& /*work*/) { footprint_ = CheckedMemory::run(work_, memory_, checker_); }

  template <class Other>
  void operator()(const Other& /*other*/) {}

  // A race that this brings to light comes first, since an error silences the warning about gaps.
  detect::Footprint finish() && {
    if (checker_.data_races) checker_.data_races->spare_slots().note_transfer(footprint_);
    if (downloaded_ != nullptr) note_download(std::get<CopyWork>(work_.what), *downloaded_);
    return std::move(footprint_);
  }

 private:
  // The region stays null for pageable memory.
  bool find(const machine::Region*& region, const Strided& range, const Extent& extent, Action action) {
    const machine::Allocation* allocation = memory_.find(range.address);
    const uint64_t span = range.span_of(extent);
    if (allocation != nullptr && !allocation->is_freed && allocation->region.contains(range.address, span)) {
      region = &allocation->region;
      return !detect::report_gap(checker_.reporter, work_.issued_at, *allocation,
                                 {work_.call, action, range.address, span}, kAnyDevice);
    }
    if (extent.empty() || !memory_.is_device_address(range.address)) return true;
    detect::report_bad_range(checker_.reporter, work_.issued_at, memory_,
                             {work_.call, action, range.address, span});
    return false;
  }

  static std::byte* bytes_at(const machine::Region* region, uint64_t address) {
    return region != nullptr ? region->data + (address - region->address)
                             : reinterpret_cast<std::byte*>(address);
  }

  void note_download(const CopyWork& copy, const machine::Region& from) {
    if (!checker_.uninitialized) return;
    std::vector<uint64_t> rows;
    for_each_row(copy.extent, copy.from, copy.from,
                 [&](uint64_t source, uint64_t /*again*/) { rows.push_back(source - from.address); });
    checker_.uninitialized->on_download({from, rows, copy.extent.width, work_.call, work_.issued_at});
  }

  void note_written(const machine::Region* to, uint64_t target, uint64_t size, const machine::Region* from,
                    uint64_t source) {
    if (to == nullptr) return;
    footprint_.add_range(target, size, true);
    if (checker_.uninitialized)
      checker_.uninitialized->on_written(*to, target - to->address, size, from,
                                         from != nullptr ? source - from->address : 0);
  }

  const Work& work_;
  machine::Memory& memory_;
  detect::Checker& checker_;
  detect::Footprint footprint_;
  const machine::Region* downloaded_ = nullptr;
};

}  // namespace

detect::Footprint transfer(const Work& work, machine::Memory& memory, detect::Checker& checker) {
  Transfer visitor(work, memory, checker);
  std::visit(visitor, work.what);
  return std::move(visitor).finish();
}

void stage(CopyWork& copy) {
  const Extent& extent = copy.extent;
  copy.staged = std::make_shared<std::vector<std::byte>>(extent.bytes());
  const Strided packed{reinterpret_cast<uint64_t>(copy.staged->data()), extent.width,
                       extent.width * extent.height};
  for_each_row(extent, packed, copy.from, [&](uint64_t target, uint64_t source) {
    std::memcpy(reinterpret_cast<void*>(target), reinterpret_cast<const void*>(source), extent.width);
  });
  copy.from = packed;
}

}  // namespace warpcheck::device
