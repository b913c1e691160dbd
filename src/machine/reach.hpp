// Remembers the object that each op reached last. Most ops keep to one, and then need no look-up.
#pragma once

#include <algorithm>
#include <bit>

#include "machine/frame.hpp"
#include "machine/region.hpp"

namespace warpcheck::machine {

// The part of an object that an op has been found to be allowed to touch.
struct alignas(kCacheLine) Reach {
  // An object in local memory is moved to this frame, since every frame of that depth has the same addresses.
  bool serves(const Op& some, const Frame& frame) const {
    if (op != &some || is_freed->load(std::memory_order_relaxed)) return false;
    if (local == nullptr) return true;
    local->frame = &frame;
    local->data = frame.local.data() + local->position;
    return LocalAddress::of(local->address).depth == frame.depth;
  }

  const Op* op = nullptr;
  uint32_t kind = 0;   // The op's action, space and size, since a few ops make accesses of several kinds.
  uint32_t last = 0;   // The highest offset from `begin` at which a lane may start.
  uint64_t begin = 0;  // An address in the op's space.
  uint64_t base = 0;   // The offset of `begin` in the region.
  const Region* region = nullptr;
  const Region* object = nullptr;
  const std::atomic<bool>* is_freed = nullptr;
  Region* local = nullptr;  // The region, if it is in local memory.
};

class Reaches {
 public:
  explicit Reaches(size_t op_count)
      : entries_(std::bit_ceil(std::min(op_count, kMost))), mask_(entries_.size() - 1) {}

  // It may be that of another op.
  Reach& of(const Op& op) { return entries_[reinterpret_cast<uintptr_t>(&op) / sizeof(Op) & mask_]; }
  // Remembers an object in the op's own frame. The reach must name a region that lasts only for the access.
  void keep_local(Reach reach) {
    locals_.resize(entries_.size());
    Reach& entry = of(*reach.op);
    reach.region = reach.object = reach.local = &(locals_[&entry - entries_.data()] = *reach.region);
    entry = reach;
  }
  void forget() { std::ranges::fill(entries_, Reach()); }

 private:
  static constexpr size_t kMost = 512;

  std::vector<Reach> entries_;
  size_t mask_;
  std::vector<Region> locals_;  // By entry, once there is any.
};

}  // namespace warpcheck::machine
