#pragma once

#include <cstdint>
#include <memory>

namespace warpcheck::detect {

// A vector clock over a whole grid, stored as an immutable trie from a thread's key to a time. Clocks that
// descend from one another share most of their nodes, so the cost of a join depends on how much they differ.
class VectorClock {
 public:
  bool empty() const { return root_ == nullptr; }
  // Returns 0 for a key that has no entry.
  uint32_t at(uint64_t key) const;

  void raise(uint64_t key, uint32_t time);
  void join(const VectorClock& other) {
    if (other.root_ != nullptr && other.root_ != root_) root_ = merged(root_, other.root_);
  }

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  static Link raised(const Link& tree, uint64_t key, uint32_t time);
  static Link merged(const Link& first, const Link& second);

  Link root_;
};

}  // namespace warpcheck::detect
