#include "detect/race/clock.hpp"

#include <array>
#include <bit>

namespace warpcheck::detect {

struct Clock::Node {
  uint64_t prefix = 0;  // A leaf's whole key, or the bits above the fork that all keys below share.
  uint64_t fork = 0;    // The bit that chooses a child; 0 in a leaf.
  uint32_t time = 0;
  std::array<Link, 2> children;

  bool covers(uint64_t key) const { return (key & (0 - 2 * fork)) == prefix; }
  size_t side_of(uint64_t key) const { return (key & fork) != 0 ? 1 : 0; }
};

uint32_t Clock::at(uint64_t key) const {
  const Node* node = root_.get();
  while (node != nullptr && node->fork != 0) node = node->children[node->side_of(key)].get();
  return node != nullptr && node->prefix == key ? node->time : 0;
}

void Clock::raise(uint64_t key, uint32_t time) {
  if (time > at(key)) root_ = merged(root_, std::make_shared<const Node>(Node{.prefix = key, .time = time}));
}

// Returns one of the two itself wherever that says as much, so that sharing lasts.
Clock::Link Clock::merged(const Link& first, const Link& second) {
  if (first == nullptr || first == second) return second;
  if (first->fork < second->fork) return merged(second, first);
  if (first->fork == 0 && first->prefix == second->prefix) return first->time > second->time ? first : second;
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
    if (node.children == second->children) return second;
  }
  return node.children == first->children ? first : std::make_shared<const Node>(std::move(node));
}

}  // namespace warpcheck::detect
