#include "detect/race/vector_clock.hpp"

#include <algorithm>
#include <optional>

namespace warpcheck::detect {
namespace {

// A search that has passed this many amendments goes on in a trie of the rest.
constexpr size_t kNear = 4;
constexpr uint64_t kLongestChain = 128;

const ClockLink& amended_by(const ClockNode& amendment) { return amendment.children[0]; }
ClockLink& kept_trie_of(ClockNode& amendment) { return amendment.children[1]; }

void add_amendments(ClockLink& trie, const ClockLink& clock) {
  if (!clock->is_amendment()) {
    trie = clock;
  } else if (kept_trie_of(*clock).is_set()) {
    trie = kept_trie_of(*clock);
  } else {
    add_amendments(trie, amended_by(*clock));
    raise_in_trie(trie, clock->prefix, clock->time);
  }
}

// Many threads may each have amended one clock, so the trie of that is kept too.
[[gnu::noinline]] const ClockLink& trie_of(const ClockLink& clock, bool keeps_that_of_parent = true) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): either result lasts as long as the clock.
  if (!clock->is_amendment()) return clock;
  ClockLink& kept = kept_trie_of(*clock);
  if (kept.is_set()) return kept;
  if (keeps_that_of_parent) trie_of(amended_by(*clock), false);
  ClockLink trie;
  add_amendments(trie, clock);
  kept.set_once(std::move(trie));
  return kept;
}

// Shows the latest amendments to `stops_at`, until that returns true. Otherwise returns a trie of the rest.
template <class StopsAt>
const ClockNode* rest_after_latest(const ClockLink& clock, StopsAt stops_at) {
  const ClockLink* rest = &clock;
  for (size_t step = 0; step < kNear && (*rest)->is_amendment(); ++step) {
    if (stops_at(**rest)) return nullptr;
    rest = &amended_by(**rest);
  }
  return trie_of(*rest, false).get();
}

// A clock's latest amendments, and then what they amend.
struct Ancestors {
  explicit Ancestors(const ClockNode& clock) : nodes{&clock} {
    for (; count < nodes.size() && nodes[count - 1]->is_amendment(); ++count)
      nodes[count] = amended_by(*nodes[count - 1]).get();
  }

  // How many of them hold all that the clock has beyond the other. Empty if these few do not.
  std::optional<size_t> beyond(const Ancestors& other) const {
    for (size_t own = 0; own < count; ++own) {
      for (size_t index = 0; index < other.count; ++index) {
        if (nodes[own] == other.nodes[index]) return own;
      }
    }
    return nodes[count - 1]->is_leaf() ? std::optional(count) : std::nullopt;
  }

  std::array<const ClockNode*, kNear> nodes;
  size_t count = 1;
};

}  // namespace

uint32_t VectorClock::at(uint64_t key) const {
  if (empty()) return 0;
  uint32_t latest = 0;
  const ClockNode* trie = rest_after_latest(root_, [&](const ClockNode& amendment) {
    if (amendment.prefix == key) latest = std::max(latest, amendment.time);
    return false;
  });
  return std::max(latest, time_in_trie(trie, key));
}

bool VectorClock::is_past(const Keys& keys, uint32_t time) const {
  if (empty()) return false;
  const ClockNode* trie = rest_after_latest(root_, [&](const ClockNode& amendment) {
    return amendment.time > time &&
           (amendment.prefix == keys[0] || amendment.prefix == keys[1] || amendment.prefix == keys[2]);
  });
  return trie == nullptr ||
         std::ranges::any_of(keys, [&](uint64_t key) { return time_in_trie(trie, key) > time; });
}

// An amendment that raises nothing does no harm, so only the quick searches are made for an equal entry.
void VectorClock::amend(uint64_t key, uint32_t time) {
  if (empty() || (root_->is_leaf() && root_->prefix == key)) return raise_in_trie(root_, key, time);
  const ClockNode* node = root_.get();
  for (size_t step = 0; step < kNear && node->is_amendment(); ++step, node = amended_by(*node).get()) {
    if (node->prefix == key && node->time >= time) return;
  }
  if (!node->is_amendment() && time_in_trie(node, key) >= time) return;
  if (root_->is_amendment()) {
    if (root_->prefix == key) {
      root_ = amended_by(*root_);
    } else if (root_->chain_length == kLongestChain || kept_trie_of(*root_).is_set()) {
      root_ = trie_of(root_, false);
    }
  }
  ClockLink amendment = new_clock_node();
  amendment->fork = ClockNode::kAmendment;
  amendment->prefix = key;
  amendment->time = time;
  amendment->chain_length = 1 + (root_->is_amendment() ? root_->chain_length : 0);
  amendment->children[0] = std::move(root_);
  root_ = std::move(amendment);
}

void VectorClock::join_unlike(const VectorClock& other) {
  const Ancestors own(*root_);
  const Ancestors others(*other.root_);
  const std::optional<size_t> own_count = own.beyond(others);
  const std::optional<size_t> other_count = others.beyond(own);
  const auto add = [&](const Ancestors& source, size_t count) {
    while (count-- != 0) amend(source.nodes[count]->prefix, source.nodes[count]->time);
  };
  if (other_count && (!own_count || *other_count <= *own_count)) return add(others, *other_count);
  if (!own_count) {
    root_ = merged_tries(trie_of(root_), trie_of(other.root_));
    return;
  }
  const ClockLink kept_alive = std::exchange(root_, other.root_);
  add(own, *own_count);
}

}  // namespace warpcheck::detect
