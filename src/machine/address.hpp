// The generic address space. Every object lies far from every other, so that an address which strays from
// one still says which it came from, and never lands in a neighbour.
//
//   00 00 ...                                    global, constant and host memory
//   00 01 ... | 32-bit shared address            shared memory: 1,024 slots of 4 MB, an object a slot
//   00 10 ... | index:16 | offset:36             kernel parameters
//   00 11 ... | index * 16                       functions
//   01 | depth:12 | code:4 | object:10 | offset:36   local memory
#pragma once

#include <cstdint>

#include "ptx/types.hpp"

namespace warpcheck::machine {

using ptx::Space;

inline constexpr uint64_t kSharedWindow = uint64_t{1} << 60;
inline constexpr uint64_t kParameterWindow = uint64_t{2} << 60;
inline constexpr uint64_t kFunctionWindow = uint64_t{3} << 60;
inline constexpr uint64_t kLocalWindow = uint64_t{4} << 60;

inline constexpr int kSharedSlotBits = 22;
inline constexpr uint32_t kSharedSlots = 1024;

// A kernel's first 31 objects leave the low five bits of the slot at zero. In an address that names a block
// of the cluster, those bits are the block's rank plus one.
inline constexpr uint32_t kMostSharedInCluster = 31;
inline constexpr uint64_t kRankBits = uint64_t{kMostSharedInCluster} << kSharedSlotBits;
constexpr uint64_t in_block(uint64_t address, uint32_t rank) {
  return (address & ~kRankBits) |
         (rank < kMostSharedInCluster ? (uint64_t{rank} + 1) << kSharedSlotBits : kRankBits);
}

// A matrix descriptor keeps only the low 18 bits of a shared address. In code for sm_90a, which alone has
// descriptors, no two objects overlap in those bits.
inline constexpr uint32_t kDescriptorReach = 1 << 18;

inline constexpr int kOffsetBits = 36;
inline constexpr uint64_t kObjectStart = uint64_t{1} << (kOffsetBits - 1);
inline constexpr uint32_t kMostLocalObjects = 1024;
inline constexpr uint32_t kCodeTags = 16;
inline constexpr uint32_t kDeepestCall = 4096;

// The space that a generic address lies in; `generic` if it lies in none. Constant memory counts as global.
constexpr Space window_of(uint64_t address) {
  if (address >> 62 == kLocalWindow >> 62) return Space::local;
  if (address >> 56 == 0) return Space::global;
  if ((address + (uint64_t{1} << 47)) >> 48 == kSharedWindow >> 48) return Space::shared;
  return address >> 52 == kParameterWindow >> 52 ? Space::param : Space::generic;
}

// Add this to an address in the space to get a generic address.
constexpr uint64_t window_start(Space space) { return space == Space::shared ? kSharedWindow : 0; }

constexpr uint64_t parameter_address(uint64_t index, uint64_t offset) {
  return kParameterWindow + (index << kOffsetBits) + kObjectStart + offset;
}
constexpr uint32_t parameter_index(uint64_t address) { return address >> kOffsetBits & 0xFFFF; }

struct LocalAddress {
  uint32_t depth;
  uint32_t code_tag;  // Distinguishes a frame from most of the earlier frames at the same depth.
  uint32_t object;

  static constexpr LocalAddress of(uint64_t address) {
    return {static_cast<uint32_t>(address >> 50) % kDeepestCall,
            static_cast<uint32_t>(address >> 46) % kCodeTags,
            static_cast<uint32_t>(address >> kOffsetBits) % kMostLocalObjects};
  }
};

constexpr uint64_t frame_address(uint64_t depth, uint64_t code_tag) {
  return kLocalWindow + (depth << 50) + (code_tag << 46) + kObjectStart;
}

// The distance from a frame's address to a byte of its local memory that belongs to this object.
constexpr uint64_t local_displacement(uint64_t object, uint64_t position) {
  return (object << kOffsetBits) + position;
}

}  // namespace warpcheck::machine
