#include "detect/race/stream_clock.hpp"

#include <algorithm>

namespace warpcheck::detect {
namespace {

constexpr uint64_t kTreeWidth = 8;

}  // namespace

// The root counts timelines 0 to 7. For a higher timeline, its further digits in base 8 lead through
// children.
struct StreamClock::Node {
  // The operation whose clock this node was made for. Any clock that includes it includes the whole subtree.
  StreamEpoch maker;
  std::array<uint64_t, kTreeWidth> counts{};
  std::array<NodePtr, kTreeWidth> children;
};

bool StreamClock::includes(StreamEpoch epoch) const {
  const Node* node = root_.get();
  for (uint64_t path = epoch.timeline / kTreeWidth; path != 0 && node != nullptr; path /= kTreeWidth)
    node = node->children[path % kTreeWidth].get();
  return node != nullptr && node->counts[epoch.timeline % kTreeWidth] >= epoch.count;
}

void StreamClock::join(const StreamClock& other, StreamEpoch owner) {
  root_ = joined(root_, other.root_, owner);
}

StreamClock::NodePtr StreamClock::joined(const NodePtr& own, const NodePtr& other, StreamEpoch owner) const {
  if (own == nullptr) return other;
  if (other == nullptr || other == own || includes(other->maker)) return own;
  const auto node = std::make_shared<Node>(owner);
  for (size_t index = 0; index < kTreeWidth; ++index) {
    node->counts[index] = std::max(own->counts[index], other->counts[index]);
    node->children[index] = joined(own->children[index], other->children[index], owner);
  }
  return node;
}

void StreamClock::add(StreamEpoch owner) {
  NodePtr* link = &root_;
  for (uint64_t path = owner.timeline / kTreeWidth;; path /= kTreeWidth) {
    const auto copy = *link != nullptr ? std::make_shared<Node>(**link) : std::make_shared<Node>();
    copy->maker = owner;
    *link = copy;
    if (path == 0) {
      copy->counts[owner.timeline % kTreeWidth] = owner.count;
      return;
    }
    link = &copy->children[path % kTreeWidth];
  }
}

}  // namespace warpcheck::detect
