// Checks a warp's access against the records of the words that it touches, and records it.
#pragma once

#include "detect/race/word_check.hpp"

namespace warpcheck::detect {

// A view of the shadow of one region. A byte's position in the lines is its offset plus `start`.
struct Shadow {
  uint64_t address_of(uint64_t index) const { return address + index * kLineSize; }
  // Whether the words are settled that have these bytes, counted from a position.
  bool is_settled(uint32_t tag, uint64_t position, uint32_t bytes) const {
    return lines[position / kLineSize].is_settled(tag, words_with(bytes << position % 4)
                                                           << position / 4 % kWordsInLine);
  }
  // Adds a plain access to a line's sketch. Returns false if the line needs planes for it.
  [[gnu::always_inline]] bool sketch(uint64_t index, Span span, uint32_t words, const HappensBefore& order,
                                     uint32_t warp) const {
    ShadowLine& line = lines[index];
    if (planes.is_stale(line)) {
      planes.start_sketch(line, address_of(index), span, words);
      return true;
    }
    return line.is_sketched && (line.sketch->extend(span, words) ||
                                line.sketch->add(span, words, packing, order.floors_of(warp)));
  }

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
