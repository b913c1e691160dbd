// Says which threads have a fault, where they form a pattern.
#pragma once

#include "machine/launch.hpp"
#include "report/finding.hpp"

namespace warpcheck::detect {

struct FaultyThreads {
  machine::Dim3 grid;
  machine::Dim3 block;
  uint64_t count = 0;
  report::Reach blocks;   // Those with any faulty thread.
  report::Reach threads;  // The places in a block that are faulty in any block. These must be exact.
  // The lowest and the highest, counted through the whole grid.
  uint64_t first = 0;
  uint64_t last = 0;
};

// "the last block's threads 113 to 127". Empty if there is only one thread, or no pattern fits exactly.
std::string pattern_of(const FaultyThreads& faulty);

}  // namespace warpcheck::detect
