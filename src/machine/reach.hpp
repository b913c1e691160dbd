// Remembers the object that each op reached last. Most ops keep to one, and then need no look-up.
#pragma once

#include <algorithm>
#include <bit>

#include "machine/code.hpp"
#include "machine/region.hpp"

namespace warpcheck::machine {

// The part of an object that an op has been found to be allowed to touch.
struct alignas(kCacheLine) Reach {
  bool is_of(const Op& some) const { return op == &some && !is_freed->load(std::memory_order_relaxed); }

  const Op* op = nullptr;
  uint32_t kind = 0;   // The op's action, space and size, since a few ops make accesses of several kinds.
  uint32_t last = 0;   // The highest offset from `begin` at which a lane may start.
  uint64_t begin = 0;  // An address in the op's space.
  uint64_t base = 0;   // The offset of `begin` in the region.
  const Region* region = nullptr;
  const Region* object = nullptr;
  const std::atomic<bool>* is_freed = nullptr;
};

class Reaches {
 public:
  explicit Reaches(size_t op_count)
      : entries_(std::bit_ceil(std::min(op_count, kMost))), mask_(entries_.size() - 1) {}

  // It may be that of another op.
  Reach& of(const Op& op) { return entries_[reinterpret_cast<uintptr_t>(&op) / sizeof(Op) & mask_]; }
  // Memory may be given back, and a pool may be divided afresh, while a launch is paused.
  void forget() { std::ranges::fill(entries_, Reach()); }

 private:
  static constexpr size_t kMost = 512;

  std::vector<Reach> entries_;
  size_t mask_;
};

}  // namespace warpcheck::machine
