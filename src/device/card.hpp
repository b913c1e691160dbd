// The card that the CPU device imitates.
#pragma once

#include <cstdint>

namespace warpcheck::device {

inline constexpr uint32_t kMostThreadsInBlock = 1024;
inline constexpr uint32_t kDefaultSharedLimit = 48 << 10;
inline constexpr uint32_t kMostRegistersInThread = 255;
inline constexpr uint32_t kRegistersInMultiprocessor = 64 << 10;

// How many threads of a kernel fit in a multiprocessor's registers, which is the same on every card.
uint32_t threads_with_registers(uint32_t registers);

struct Card {
  int arch;  // 80 for sm_80.
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_per_multiprocessor;
  int reserved_shared;  // For each block.
  uint64_t gigabytes;   // Of the largest model with this architecture.

  // The oldest that can run code for this architecture, or else the newest.
  static const Card& for_arch(int arch);

  int most_shared() const { return shared_per_multiprocessor - reserved_shared; }
  // How many blocks fit on one multiprocessor, if they have registers enough.
  int occupancy(uint64_t threads, uint64_t shared) const;
};

}  // namespace warpcheck::device
