// An mbarrier's word in shared memory, and the history of a block's mbarriers that those words do not hold.
#pragma once

#include <map>

#include "machine/block.hpp"

namespace warpcheck::machine {

// The token that an arrival returns is the barrier's state before that arrival.
struct MbarrierState {
  uint64_t pending : 20;
  uint64_t expected : 20;
  int64_t bytes : 23;
  uint64_t parity : 1;
};

struct Mbarriers final : BlockExtension {
  struct Bytes {
    uint64_t expected = 0;
    uint64_t sent = 0;
  };
  struct History {
    const Region* region = nullptr;
    uint32_t phases = 0;       // How many have been completed, by any barrier in this place.
    uint32_t first_phase = 0;  // The same when it was last initialised.
    Bytes bytes;               // Of the current phase.
    Bytes earlier_bytes;       // Of the one before.
    uint32_t waiting = 0;      // A bit for each warp whose latest test of it failed.
  };

  std::map<uint32_t, History> by_position;  // In the block's shared memory.
};

}  // namespace warpcheck::machine
