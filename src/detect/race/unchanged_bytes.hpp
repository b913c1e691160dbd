// The bytes of global memory that a block's stores left as they were. It serves
// Exemption::unchanged_after_flag.
#pragma once

#include <bitset>
#include <mutex>

#include "detect/race/lines.hpp"
#include "detect/reporter.hpp"

namespace warpcheck::detect {

// Every method may be called from any thread.
class UnchangedBytes {
 public:
  // Must come before the store is carried out.
  void add(const machine::Access& store, uint32_t place) {
    const Lanes lanes = machine::lanes_where(store.lanes, [&](int lane) {
      return std::memcmp(store.data(lane), store.value(lane), store.mode.size) == 0;
    });
    if (lanes == 0) return;
    const std::lock_guard lock(mutex_);
    for (const int lane : machine::EachLane(lanes)) {
      const uint64_t address = store.region->address + store.offsets[lane];
      by_line_[key_of(address, store.warp.block().linear_index(), place)] |= Bytes(store.used_bytes())
                                                                             << address % kLineSize;
    }
  }

  // `bytes` has a bit for each byte of the word at `address`.
  bool contains(uint64_t address, uint32_t bytes, uint64_t block, uint32_t place) {
    const std::lock_guard lock(mutex_);
    const auto found = by_line_.find(key_of(address, block, place));
    return found != by_line_.end() && (Bytes(bytes) << address % kLineSize & ~found->second).none();
  }

 private:
  using Bytes = std::bitset<kLineSize>;

  static uint64_t key_of(uint64_t address, uint64_t block, uint32_t place) {
    return hash_of(address / kLineSize, block, place);
  }

  std::mutex mutex_;
  std::unordered_map<uint64_t, Bytes> by_line_;
};

}  // namespace warpcheck::detect
