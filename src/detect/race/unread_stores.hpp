// The bytes on which stores have raced, until something reads or replaces them. It serves
// Exemption::unread_shared_stores and Exemption::unread_global_stores.
#pragma once

#include <map>

#include "machine/access.hpp"

namespace warpcheck::detect {

// A race is known by a number of the caller's choice, and a word by its position: the place of its first byte
// in a block's shared memory, or its global address.
class UnreadStores {
 public:
  bool empty() const { return races_.empty(); }
  size_t size() const { return races_.size(); }
  void clear() { races_.clear(); }

  // `bytes` has a bit for each byte of the word.
  void add(uint64_t position, uint32_t bytes, uint64_t race) { races_[{position, race}] |= bytes; }
  // `is_over` takes a position and a race.
  template <class IsOver>
  void forget_if(IsOver is_over) {
    std::erase_if(races_, [&](const auto& entry) { return std::apply(is_over, entry.first); });
  }

  uint64_t first_position() const { return races_.begin()->first.first; }
  uint64_t last_position() const { return races_.rbegin()->first.first; }
  std::vector<uint64_t> positions_in(uint64_t begin, uint64_t end) const {
    std::vector<uint64_t> positions;
    for (auto next = races_.lower_bound({begin, 0}); next != races_.end() && next->first.first < end; ++next)
      positions.push_back(next->first.first);
    return positions;
  }

  // Forgets those of `size` bytes that have a bit in `bytes`, and calls `visit` with each race that was on
  // them.
  template <class Visit>
  void take(uint64_t position, uint32_t size, uint32_t bytes, Visit visit) {
    const uint64_t first_word = position / 4 * 4;
    const uint64_t touched = uint64_t{bytes} << position % 4;
    for (auto next = races_.lower_bound({first_word, 0});
         next != races_.end() && next->first.first < position + size;) {
      auto& [key, racing] = *next;
      const uint32_t overlap = racing & touched >> (key.first - first_word);
      if (overlap != 0) visit(key.second);
      racing &= ~overlap;
      next = racing == 0 ? races_.erase(next) : std::next(next);
    }
  }

  // The same for an access to shared memory.
  template <class Visit>
  void take(const machine::Access& access, Visit visit) {
    for (const int lane : machine::EachLane(access.lanes))
      take(access.region->position + access.offsets[lane], access.mode.size, access.used_bytes(), visit);
  }

 private:
  std::map<std::pair<uint64_t, uint64_t>, uint32_t> races_;  // The bytes, by position and race.
};

}  // namespace warpcheck::detect
