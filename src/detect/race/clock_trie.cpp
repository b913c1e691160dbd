#include "detect/race/clock_trie.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cassert>

#include "detect/race/recycling_pool.hpp"

namespace warpcheck::detect {
namespace {

// SplitMix64. Digests are sums of these, and regular patterns of keys and times must not make two sums equal.
uint64_t scrambled(uint64_t value) {
  value += 0x9E3779B97F4A7C15U;
  value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9U;
  value = (value ^ value >> 27) * 0x94D049BB133111EBU;
  return value ^ value >> 31;
}

// Remembers recent pairs of subtrees in which the first is at least as late as the second in every entry.
// Without it, a thread that takes a lock would walk the entry of every thread that has advanced since the
// lock's release.
class DominanceCache {
 public:
  bool has(uint64_t newer, uint64_t older) const {
    const uint64_t pair = pair_of(newer, older);
    return pairs_[pair % pairs_.size()].load(std::memory_order_relaxed) == pair;
  }
  void add(uint64_t newer, uint64_t older) {
    const uint64_t pair = pair_of(newer, older);
    pairs_[pair % pairs_.size()].store(pair, std::memory_order_relaxed);
  }

 private:
  static uint64_t pair_of(uint64_t newer, uint64_t older) { return scrambled(newer) + older; }

  std::array<std::atomic<uint64_t>, size_t{1} << 18> pairs_{};
};

DominanceCache dominance;

ClockLink new_leaf(uint64_t key, uint32_t time) {
  ClockLink leaf = new_clock_node();
  leaf->prefix = key;
  leaf->time = time;
  leaf->digest = scrambled(scrambled(key) + time);
  return leaf;
}

ClockLink new_fork(uint64_t fork, ClockLink low, ClockLink high) {
  ClockLink node = new_clock_node();
  node->fork = fork;
  node->prefix = low->prefix & (0 - 2 * fork);
  node->digest = low->digest + high->digest;
  node->children[0] = std::move(low);
  node->children[1] = std::move(high);
  return node;
}

// For two tries of which neither covers the other.
ClockLink side_by_side(ClockLink first, ClockLink second) {
  if (first->prefix > second->prefix) std::swap(first, second);
  const uint64_t fork = std::bit_floor(first->prefix ^ second->prefix);
  return new_fork(fork, std::move(first), std::move(second));
}

// Copies the shared nodes on the way to the key's leaf.
void set_in_trie(ClockLink& trie, uint64_t key, uint32_t time) {
  if (!trie || (trie->is_leaf() && trie->prefix == key)) {
    trie = new_leaf(key, time);
  } else if (trie->is_leaf() || !trie->covers(key)) {
    trie = side_by_side(std::move(trie), new_leaf(key, time));
  } else {
    if (!trie.is_only_link()) trie = new_fork(trie->fork, trie->children[0], trie->children[1]);
    set_in_trie(trie->children[trie->side_of(key)], key, time);
    trie->digest = trie->children[0]->digest + trie->children[1]->digest;
  }
}

}  // namespace

ClockLink new_clock_node() {
  ClockNode* node = RecyclingPool<ClockNode>::take();
  node->references.store(1, std::memory_order_relaxed);
  node->fork = 0;
  node->children = {};
  return ClockLink::adopting(node);
}

// A node keeps its children until it is used again. That spares the end of a launch a walk of all its clocks.
template <>
void ClockLink::destroy(Counted* object) {
  RecyclingPool<ClockNode>::give_back(static_cast<ClockNode*>(object));
}

uint32_t time_in_trie(const ClockNode* trie, uint64_t key) {
  while (trie != nullptr && !trie->is_leaf()) trie = trie->children[trie->side_of(key)].get();
  return trie != nullptr && trie->prefix == key ? trie->time : 0;
}

void raise_in_trie(ClockLink& trie, uint64_t key, uint32_t time) {
  if (time > time_in_trie(trie.get(), key)) set_in_trie(trie, key, time);
}

// Where one argument already equals the result, that argument is returned, so that clocks go on sharing
// nodes.
ClockLink merged_tries(const ClockLink& first, const ClockLink& second) {
  assert(first && second && !first->is_amendment() && !second->is_amendment());
  if (first->digest == second->digest) return second;
  if (first->fork < second->fork) return merged_tries(second, first);
  if (first->is_leaf() && first->prefix == second->prefix) return first->time > second->time ? first : second;
  if (dominance.has(first->digest, second->digest)) return first;
  if (first->fork == second->fork && dominance.has(second->digest, first->digest)) return second;
  ClockLink merged;
  if (first->is_leaf() || !first->covers(second->prefix)) {
    merged = side_by_side(first, second);
  } else {
    const auto merged_side = [&](size_t side) {
      const ClockLink& own = first->children[side];
      if (first->fork == second->fork) return merged_tries(own, second->children[side]);
      return first->side_of(second->prefix) == side ? merged_tries(own, second) : own;
    };
    ClockLink low = merged_side(0);
    ClockLink high = merged_side(1);
    const uint64_t digest = low->digest + high->digest;
    if (digest == first->digest || digest == second->digest) {
      merged = digest == second->digest ? second : first;
    } else {
      merged = new_fork(first->fork, std::move(low), std::move(high));
    }
  }
  dominance.add(merged->digest, first->digest);
  dominance.add(merged->digest, second->digest);
  return merged;
}

}  // namespace warpcheck::detect
