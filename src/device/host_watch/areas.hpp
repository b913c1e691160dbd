// The pinned and managed allocations whose pages can be made to trap.
#pragma once

#include <set>

#include "device/host_watch/page_guards.hpp"
#include "machine/allocation.hpp"

namespace warpcheck::device {

struct Area {
  const machine::Allocation* allocation;  // Null once it has gone.
  PageGuards guards;
  // The device uses the program's own pages, so they must be open whenever it works.
  bool is_borrowed = false;
  // The host time from which kernels are expected here. Until then, only what copies name is guarded.
  std::optional<uint64_t> reached_at;
};
using AreaPtr = std::shared_ptr<Area>;

class Areas {
 public:
  // Claims that are withdrawn when it is destroyed.
  class Claims {
   public:
    explicit Claims(Areas& areas) : areas_(areas) {}
    Claims(const Claims&) = delete;
    Claims& operator=(const Claims&) = delete;
    ~Claims();

    // The bytes may lie anywhere.
    void add(detect::ByteRange bytes, PageGuards::Claim claim);

   private:
    Areas& areas_;
    std::vector<std::tuple<AreaPtr, detect::ByteRange, PageGuards::Claim>> claims_;
  };

  // Null if the allocation cannot be watched.
  AreaPtr add(const machine::Allocation& allocation);
  void remove(const AreaPtr& area);
  // Opens them all for good.
  void abandon();
  // One whose pages the bytes touch, or null.
  AreaPtr find(detect::ByteRange bytes) const;
  void note_reached(const AreaPtr& area, uint64_t time);

  // While the device is busy, accesses must be logged.
  void set_busy(bool is_busy);
  // Opens the borrowed areas, until the device is next said to be idle.
  void lend_to_device();
  void apply();
  uint64_t times_changed() const { return times_changed_; }

  // Unlike the rest, this may be called from any thread at any time, even in a signal handler.
  bool may_be_borrowed(detect::ByteRange bytes) const;

 private:
  PageGuards::Policy policy_for(const Area& area) const;

  std::map<uint64_t, AreaPtr> by_end_;
  std::set<AreaPtr> changed_;
  std::vector<AreaPtr> borrowed_;
  std::array<std::array<std::atomic<uint64_t>, 2>, 256> borrowed_pages_{};  // In the same order.
  std::atomic<size_t> borrowed_slots_ = 0;
  bool is_busy_ = false;
  bool is_lent_ = false;
  uint64_t times_changed_ = 0;
};

}  // namespace warpcheck::device
