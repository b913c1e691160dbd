#include "detect/race/vector_clock.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cassert>

#include "detect/race/recycling_allocator.hpp"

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

}  // namespace

struct VectorClock::Node {
  uint64_t prefix = 0;  // A leaf's whole key, or the bits above the fork that all keys below share.
  uint64_t fork = 0;    // The bit that chooses a child; 0 in a leaf.
  uint32_t time = 0;
  // A hash of the leaves below. Threads often build equal subtrees separately, and a join can skip those.
  uint64_t digest = 0;
  std::array<Link, 2> children;

  bool covers(uint64_t key) const { return (key & (0 - 2 * fork)) == prefix; }
  size_t side_of(uint64_t key) const { return (key & fork) != 0 ? 1 : 0; }
};

uint32_t VectorClock::at(uint64_t key) const {
  const Node* node = root_.get();
  while (node != nullptr && node->fork != 0) node = node->children[node->side_of(key)].get();
  return node != nullptr && node->prefix == key ? node->time : 0;
}

void VectorClock::raise(uint64_t key, uint32_t time) {
  if (time != 0 && time > at(key)) root_ = raised(root_, key, time);
}

// Copies the way to the key's leaf.
VectorClock::Link VectorClock::raised(const Link& tree, uint64_t key, uint32_t time) {
  auto node = std::allocate_shared<Node>(RecyclingAllocator<Node>());
  if (tree == nullptr || (tree->fork == 0 && tree->prefix == key)) {
    *node = {.prefix = key, .time = time, .digest = scrambled(scrambled(key) + time)};
    return node;
  }
  const bool is_below = tree->fork != 0 && tree->covers(key);
  node->fork = is_below ? tree->fork : std::bit_floor(tree->prefix ^ key);
  node->prefix = key & (0 - 2 * node->fork);
  const size_t side = node->side_of(key);
  node->children[side] = is_below ? raised(tree->children[side], key, time) : raised(nullptr, key, time);
  node->children[1 - side] = is_below ? tree->children[1 - side] : tree;
  node->digest = node->children[0]->digest + node->children[1]->digest;
  return node;
}

// Where one argument already equals the result, that argument is returned, so that clocks go on sharing
// nodes.
VectorClock::Link VectorClock::merged(const Link& first, const Link& second) {
  assert(second != nullptr);
  if (first == nullptr || first->digest == second->digest) return second;
  if (first->fork < second->fork) return merged(second, first);
  if (first->fork == 0 && first->prefix == second->prefix) return first->time > second->time ? first : second;
  if (dominance.has(first->digest, second->digest)) return first;
  if (first->fork == second->fork && dominance.has(second->digest, first->digest)) return second;
  Node node = *first;
  if (first->fork == 0 || !first->covers(second->prefix)) {
    node.fork = std::bit_floor(first->prefix ^ second->prefix);
    node.prefix &= 0 - 2 * node.fork;
    node.children[node.side_of(first->prefix)] = first;
    node.children[node.side_of(second->prefix)] = second;
  } else if (first->fork > second->fork) {
    Link& child = node.children[node.side_of(second->prefix)];
    child = merged(child, second);
  } else {
    node.children = {merged(first->children[0], second->children[0]),
                     merged(first->children[1], second->children[1])};
  }
  node.digest = node.children[0]->digest + node.children[1]->digest;
  dominance.add(node.digest, first->digest);
  dominance.add(node.digest, second->digest);
  if (node.digest == second->digest) return second;
  return node.digest == first->digest
             ? first
             : std::allocate_shared<Node>(RecyclingAllocator<Node>(), std::move(node));
}

}  // namespace warpcheck::detect
