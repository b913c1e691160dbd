#pragma once

#include <cstddef>

#include "machine/address.hpp"

namespace warpcheck::ptx {
struct Variable;
}

namespace warpcheck::machine {

struct Allocation;
struct Frame;

// A load that the compiler widened may run this far past the bytes that it needs.
inline constexpr uint64_t kRegionSlack = 32;

// One object in any space: the unit of bounds checking.
struct Region {
  uint64_t address = 0;  // A generic address.
  uint64_t size = 0;
  std::byte* data = nullptr;
  Space space = Space::global;
  bool is_pool = false;       // Only the pieces that its allocator has marked may be touched.
  bool is_unwatched = false;  // For now nothing writes it, and no observer needs its weak reads.
  uint32_t lane_stride = 0;   // Local memory has a copy for each lane.
  uint32_t position = 0;      // Within the block's shared or the lane's local memory.
  const ptx::Variable* variable = nullptr;  // The variable that declares it, if any.
  Allocation* allocation = nullptr;         // For global and constant memory.
  const Frame* frame = nullptr;             // For local memory.

  bool contains(uint64_t start, uint64_t bytes) const {
    return start - address <= size && bytes <= size - (start - address);
  }
  // How far an address lies outside, in bytes.
  uint64_t distance_to(uint64_t other) const {
    if (other < address) return address - other;
    return other - address < size ? 0 : other - address - size + 1;
  }
};

}  // namespace warpcheck::machine
