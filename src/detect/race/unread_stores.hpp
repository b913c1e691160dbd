// Follows the bytes of a block's shared memory on which stores have raced, until something reads or replaces
// them. It serves Exemption::unread_shared_stores.
#pragma once

#include <map>

#include "machine/access.hpp"

namespace warpcheck::detect {

// A race is known by a number of the caller's choice.
class UnreadStores {
 public:
  bool empty() const { return races_.empty(); }
  void clear() { races_.clear(); }

  // `position` is that of a word, and `bytes` has a bit for each of its bytes.
  void add(uint64_t position, uint32_t bytes, uint64_t race) { races_[{position, race}] |= bytes; }

  // Forgets the bytes that the access touches, and calls `visit` with each race that was on them.
  template <class Visit>
  void take(const machine::Access& access, Visit visit) {
    for (const int lane : machine::EachLane(access.lanes)) {
      const uint64_t position = access.region->position + access.offsets[lane];
      const uint64_t first_word = position / 4 * 4;
      const uint64_t touched = uint64_t{access.used_bytes()} << position % 4;
      for (auto next = races_.lower_bound({first_word, 0});
           next != races_.end() && next->first.first < position + access.mode.size;) {
        auto& [key, bytes] = *next;
        const uint32_t overlap = bytes & touched >> (key.first - first_word);
        if (overlap != 0) visit(key.second);
        bytes &= ~overlap;
        next = bytes == 0 ? races_.erase(next) : std::next(next);
      }
    }
  }

 private:
  std::map<std::pair<uint64_t, uint64_t>, uint32_t> races_;  // The bytes, by position and race.
};

}  // namespace warpcheck::detect
