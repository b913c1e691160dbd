#pragma once

#include <array>
#include <cstdint>

#include "detect/race/clock_trie.hpp"

namespace warpcheck::detect {

// A vector clock over a whole grid. It is stored as a trie from a thread's key to a time, under a chain of
// amendments that each raise one entry. Clocks that descend from one another share most of their nodes, so
// the cost of a join depends on how much they differ. A thread that takes a lock and passes it on only adds
// one amendment, which is where the next thread looks first.
class VectorClock {
 public:
  using Keys = std::array<uint64_t, 3>;

  bool empty() const { return !root_; }
  // Returns 0 for a key that has no entry.
  uint32_t at(uint64_t key) const;
  // Whether the entry of any of the keys is later than the time.
  bool is_past(const Keys& keys, uint32_t time) const;

  void clear() {
    if (root_) root_ = {};
  }
  void raise(uint64_t key, uint32_t time) {
    if (time != 0) amend(key, time);
  }
  void join(const VectorClock& other) {
    if (!other.root_ || other.root_.get() == root_.get()) return;
    if (root_) return join_unlike(other);
    root_ = other.root_;
  }
  // Joins the other clock, and leaves that empty.
  void absorb(VectorClock& other) {
    if (!other.root_) return;
    if (root_)
      join(other);
    else
      std::swap(root_, other.root_);
    other.clear();
  }

 private:
  [[gnu::noinline]] void amend(uint64_t key, uint32_t time);
  [[gnu::noinline]] void join_unlike(const VectorClock& other);

  ClockLink root_;
};

}  // namespace warpcheck::detect
