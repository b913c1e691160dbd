#include "cudart/transfers.hpp"

#include "detect/host_faults.hpp"

namespace warpcheck::cudart {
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

class Transfer {
 public:
  Transfer(const Work& work, machine::Memory& memory, detect::Checker& checker)
      : work_(work), memory_(memory), checker_(checker) {}

  void operator()(const CopyWork& copy) {
    const machine::Region* to = nullptr;
    const machine::Region* from = nullptr;
    if (!find(to, copy.to, copy.extent, Action::write) || !find(from, copy.from, copy.extent, Action::read))
      return;
    for_each_row(copy.extent, copy.to, copy.from, [&](uint64_t target, uint64_t source) {
      std::memmove(bytes_at(to, target), bytes_at(from, source), copy.extent.width);
      if (from != nullptr) footprint_.add_range(source, copy.extent.width, false);
      note_written(to, target, copy.extent.width, from, source);
    });
  }

  void operator()(const FillWork& fill) {
    const machine::Region* to = nullptr;
    if (!find(to, fill.to, fill.extent, Action::write)) return;
    for_each_row(fill.extent, fill.to, fill.to, [&](uint64_t target, uint64_t /*again*/) {
      std::byte* bytes = bytes_at(to, target);
      if (fill.element_size == 1) std::memset(bytes, static_cast<int>(fill.value), fill.extent.width);
      for (uint64_t at = 0; fill.element_size > 1 && at < fill.extent.width; at += fill.element_size) {
        std::memcpy(bytes + at, &fill.value, fill.element_size);
      }
      note_written(to, target, fill.extent.width, nullptr, 0);
    });
  }

  void operator()(const LifetimeWork& lifetime) {
    machine::Allocation* allocation = memory_.find(lifetime.address);
    if (allocation == nullptr || allocation->is_freed) return;
    footprint_.add_range(lifetime.address, allocation->region.size, true);
    if (lifetime.frees && !lifetime.keeps_address) memory_.free(*allocation, work_.issued_at);
  }

  template <class Other>
  void operator()(const Other& /*other*/) {}

  detect::Footprint footprint() && { return std::move(footprint_); }

 private:
  // The region stays null for pageable memory.
  bool find(const machine::Region*& region, const Strided& range, const Extent& extent, Action action) {
    const machine::Allocation* allocation = memory_.find(range.address);
    const uint64_t span = range.span_of(extent);
    if (allocation != nullptr && !allocation->is_freed && allocation->region.contains(range.address, span))
      region = &allocation->region;
    if (region != nullptr || extent.empty() || !memory_.is_device_address(range.address)) return true;
    detect::report_bad_range(checker_.reporter, work_.issued_at, memory_,
                             {work_.call, action, range.address, span});
    return false;
  }

  static std::byte* bytes_at(const machine::Region* region, uint64_t address) {
    return region != nullptr ? region->data + (address - region->address)
                             : reinterpret_cast<std::byte*>(address);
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
};

}  // namespace

detect::Footprint transfer(const Work& work, machine::Memory& memory, detect::Checker& checker) {
  Transfer visitor(work, memory, checker);
  std::visit(visitor, work.what);
  return std::move(visitor).footprint();
}

void stage(CopyWork& copy) {
  const Extent& extent = copy.extent;
  copy.staged = std::make_shared<std::vector<std::byte>>(extent.width * extent.height * extent.depth);
  const Strided packed{reinterpret_cast<uint64_t>(copy.staged->data()), extent.width,
                       extent.width * extent.height};
  for_each_row(extent, packed, copy.from, [&](uint64_t target, uint64_t source) {
    std::memcpy(reinterpret_cast<void*>(target), reinterpret_cast<const void*>(source), extent.width);
  });
  copy.from = packed;
}

}  // namespace warpcheck::cudart
