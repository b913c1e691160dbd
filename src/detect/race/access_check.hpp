// Checks a warp's access against the records of the words that it touches, and records it.
#pragma once

#include "detect/race/word_check.hpp"

namespace warpcheck::detect {

// The records of one region. A byte's position is its offset plus `start`.
struct Shadow {
  Line* lines;
  uint64_t start;
  uint64_t address;  // Of position 0.
  const Stamping& stamping;
  PlaneSource& planes;
  uint64_t far_bits;  // Records that differ in these stay unordered, if only barriers order the kernel.
};

struct WarpAccess {
  Record record;  // With no lane and no bytes.
  machine::Lanes lanes;
  uint32_t used_bytes;
  uint8_t size;
  uint8_t warp;
  machine::Access::Pattern pattern;
  bool observes;  // It is strong, and the program uses what it reads.
};

struct LaneConflict {
  int lane;
  uint64_t word_offset;  // In the region.
  Conflict conflict;
};

struct CheckRules {
  size_t most_peers;
  bool takes_shortcuts;  // Without them, every word of every lane gets a WordCheck.
  bool takes_locks;
};

// Appends what the access races with.
void check_access(const WarpAccess& access, const machine::PerLane<uint64_t>& offsets, const Shadow& shadow,
                  const Order& order, const CheckRules& rules, std::vector<LaneConflict>& conflicts);

}  // namespace warpcheck::detect
