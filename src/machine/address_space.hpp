// Gives allocations their addresses, far from each other, and finds the allocation at an address.
#pragma once

#include <deque>

#include "machine/allocation.hpp"

namespace warpcheck::machine {

// The addresses are reserved in the process too, so a device pointer is never a valid host pointer by chance.
// Only `contains` and `find` may be called while another thread changes it.
class AddressSpace {
 public:
  static constexpr uint64_t kAlignment = 512;

  enum class Zone : uint8_t {
    guarded,  // Host code faults on every page that has no storage.
    open,     // Every page is accessible, so the whole zone takes one of the process's mappings.
  };

  AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  ~AddressSpace();

  // A new allocation with nothing but its range. Null when there is no room.
  Allocation* place(uint64_t size, Zone zone, uint64_t alignment = kAlignment);
  // A freed allocation is remembered, so that its use can be reported, until many more have been freed.
  void quarantine(const Allocation& freed);
  // Destroys the allocations that are no longer remembered.
  void drop_forgotten() { forgotten_.clear(); }

  bool contains(uint64_t address) const { return address - start_ < size_; }
  // The allocation at or just around an address that this space contains, or null.
  Allocation* find(uint64_t address) const {
    return granules_.data<std::atomic<Allocation*>>()[(address - start_) >> kGranuleBits].load(
        std::memory_order_acquire);
  }
  Allocation* nearest(uint64_t address) const;
  // Lets `find` see the allocation.
  void publish(Allocation& allocation) { point_granules(allocation.region, &allocation); }

  using Allocations = std::map<uint64_t, std::unique_ptr<Allocation>>;
  const Allocations& allocations() const { return allocations_; }

 private:
  // A granule is a stretch of addresses that holds part of at most one allocation.
  static constexpr int kGranuleBits = 22;

  // In bytes from the start of the space.
  struct Bounds {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint64_t cursor = 0;
  };

  Bounds& bounds_of(Zone zone);
  uint64_t find_room(uint64_t size, Bounds& zone);
  void point_granules(const Region& region, Allocation* allocation);
  Allocations::iterator forget(Allocations::iterator freed);

  uint64_t start_ = 0;
  uint64_t size_;
  ZeroedBuffer granules_;

  Bounds guarded_;
  Bounds open_;
  uint64_t placed_ = 0;
  Allocations allocations_;
  std::deque<uint64_t> quarantine_;
  std::vector<std::unique_ptr<Allocation>> forgotten_;
};

}  // namespace warpcheck::machine
