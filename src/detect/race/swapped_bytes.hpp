// The bytes that compare-and-swaps have changed, in the words of which they changed at most a half. It serves
// Exemption::neighbours_of_narrow_atomic.
#pragma once

#include <mutex>

#include "detect/race/happens_before.hpp"

namespace warpcheck::detect {

// Every method may be called from any thread.
class SwappedBytes {
 public:
  using Swaps = std::array<std::optional<Epoch>, 4>;  // The latest for each byte of a word.

  // A bit for each byte of the word that the lane changes.
  static uint32_t of_lane(const machine::Access& swap, int lane) {
    return swap.swapped_bytes(lane) << (swap.region->address + swap.offsets[lane]) % 4;
  }
  static bool is_narrow(uint32_t bytes) { return (bytes & 0b0011) == 0 || (bytes & 0b1100) == 0; }

  void clear() {
    const std::lock_guard lock(mutex_);
    if (!words_.empty()) words_.clear();
  }

  void add(const machine::Access& swap, uint32_t time) {
    const uint64_t warp = swap.warp.block().linear_index() * 32 + swap.warp.index();
    const std::lock_guard lock(mutex_);
    for (const int lane : machine::EachLane(swap.lanes)) {
      const uint32_t bytes = of_lane(swap, lane);
      if (!is_narrow(bytes)) continue;
      Swaps& swaps = words_[(swap.region->address + swap.offsets[lane]) / 4];
      for (const int byte : machine::EachLane(bytes))
        swaps[byte] = Epoch{warp, static_cast<uint32_t>(lane), time};
    }
  }

  // Empty if the word has had no narrow swap.
  std::optional<Swaps> at(uint64_t address) {
    const std::lock_guard lock(mutex_);
    const auto found = words_.find(address / 4);
    return found != words_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, Swaps> words_;
};

}  // namespace warpcheck::detect
