// The GPU's blocks as allocations of a CPU device, at the same addresses. The detectors' own code can then
// describe them, and sampled blocks can run on them.
#pragma once

#include "gpu/block.hpp"
#include "machine/memory.hpp"

namespace warpcheck::gpu {

// It has no bytes yet, and counts as freed if the block was before this launch. Null if it overlaps another.
machine::Allocation* add_replica(machine::Memory& memory, const Block& block,
                                 uint64_t launch = UINT64_MAX - 1);

// Room for a few replicas, for one report.
class Replicas {
 public:
  machine::Allocation* add(const BlockPtr& block, uint64_t launch = UINT64_MAX - 1);
  const machine::Memory& memory() const { return memory_; }

 private:
  machine::Memory memory_{0};
};

}  // namespace warpcheck::gpu
