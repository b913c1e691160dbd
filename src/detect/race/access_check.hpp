// Checks a warp's access against the records of the words that it touches, and records it.
#pragma once

#include "detect/race/word_check.hpp"

namespace warpcheck::detect {

// A view of the shadow of one region. A byte's position in the lines is its offset plus `start`.
struct Shadow {
  ShadowLine* lines;
  uint64_t start;
  uint64_t address;  // Of position 0.
  const EpochPacking& packing;
  PlaneSource& planes;
  // Two records that differ in these bits can never become ordered, in a kernel that has only barriers.
  uint64_t unordered_bits;
  bool has_sketches;
};

// What the check needs to know of a warp's access, apart from its offsets.
struct WarpAccess {
  Record record;  // With no lane and no bytes.
  machine::Lanes lanes;
  uint32_t used_bytes;
  uint8_t size;
  uint8_t warp;
  machine::Access::Pattern pattern;
  bool observes;           // The access is strong, and the program uses what it reads.
  bool is_volatile_store;  // And it counts as strong.
};

struct CheckRules {
  size_t most_peers;
  bool takes_shortcuts;  // Without them, every word of every lane gets a WordCheck.
  bool takes_locks;      // Whether to lock each line while its records are in use.
};

// Appends the access's conflicts. Those of one lane and word are next to each other.
void check_access(const WarpAccess& access, const machine::Offsets& offsets, const Shadow& shadow,
                  const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts);

}  // namespace warpcheck::detect
