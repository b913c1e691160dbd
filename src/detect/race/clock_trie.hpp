// The nodes of vector clocks, and the tries that they make. A node never changes once two links lead to it.
#pragma once

#include <array>

#include "detect/race/counted_link.hpp"

namespace warpcheck::detect {

struct ClockNode;
using ClockLink = CountedLink<ClockNode>;
template <>
void ClockLink::destroy(Counted* object);

// A leaf, a fork, or an amendment. The last is no part of a trie.
struct ClockNode : Counted {
  static constexpr uint64_t kAmendment = UINT64_MAX;

  bool is_leaf() const { return fork == 0; }
  bool is_amendment() const { return fork == kAmendment; }
  bool covers(uint64_t key) const { return (key & (0 - 2 * fork)) == prefix; }
  size_t side_of(uint64_t key) const { return (key & fork) != 0 ? 1 : 0; }

  uint32_t time = 0;
  uint64_t prefix = 0;  // A whole key, or in a fork the higher bits that all keys below share.
  uint64_t fork = 0;    // The bit that chooses a child.
  union {
    // A hash of the leaves below. Threads often build equal subtrees separately, and a join can skip those.
    uint64_t digest = 0;
    uint64_t chain_length;  // Of an amendment.
  };
  // An amendment has what it amends, and then a trie of its whole clock once that has been needed.
  std::array<ClockLink, 2> children;
};

ClockLink new_clock_node();

// A null trie is an empty one.
uint32_t time_in_trie(const ClockNode* trie, uint64_t key);
void raise_in_trie(ClockLink& trie, uint64_t key, uint32_t time);
ClockLink merged_tries(const ClockLink& first, const ClockLink& second);

}  // namespace warpcheck::detect
