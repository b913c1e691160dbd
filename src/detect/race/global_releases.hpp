// What the strong writes to global memory have released. It is in parts by address, so that workers which use
// different flags do not wait for each other.
#pragma once

#include "detect/race/hand_overs.hpp"
#include "detect/race/lines.hpp"
#include "detect/race/word_table.hpp"

namespace warpcheck::detect {

// What the strong writes to each word have released.
using ReleaseTable = WordTable<ReleaseClocks>;

struct GlobalReleases {
  struct alignas(machine::kCacheLine) Part {
    // A worker holds this throughout a strong access, so that a value and the clocks that it released change
    // together.
    SpinLock lock;
    ReleaseTable table;
    HandOverFlags flags;
  };

  static int index_of(uint64_t address) {
    return static_cast<int>(machine::mix(address / kLineSize, 0) >> 59);
  }
  Part& part_at(uint64_t address) { return parts[index_of(address)]; }

  // Call this when the launch has ended.
  void add_flags_to(HandOverFlags& all) const {
    for (const Part& part : parts) {
      all.released.add_all(part.flags.released);
      all.polled.add_all(part.flags.polled);
    }
  }

  std::array<Part, 32> parts;
};

}  // namespace warpcheck::detect
