// Gives the replicas of the GPU's blocks their bytes, a page at a time, as sampled blocks touch them.
#pragma once

#include <unordered_set>

#include "gpu/block.hpp"
#include "gpu/driver.hpp"
#include "machine/machine.hpp"

namespace warpcheck::gpu {

// It must be the first of the machine's observers, and the machine must have one worker. A failed copy throws
// DriverError.
class FetchedMemory final : public machine::Observer {
 public:
  FetchedMemory(machine::Memory& memory, const std::vector<BlockPtr>& blocks);
  FetchedMemory(const FetchedMemory&) = delete;
  FetchedMemory& operator=(const FetchedMemory&) = delete;
  ~FetchedMemory() override;

  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

 private:
  class Watch;

  void fetch(const machine::Region& region, uint64_t offset);

  std::span<std::byte> bytes_;  // Of all replicas.
  std::unordered_set<const std::byte*> fetched_;
  CUstream stream_ = nullptr;
};

}  // namespace warpcheck::gpu
