#include "detect/race/word_check.hpp"

namespace warpcheck::detect {

uint32_t WordCheck::ordered_bytes(Record earlier, uint32_t bytes, uint32_t lane) const {
  const auto is_ordered = [&](int byte) {
    return order_.precedes(stamping_.moment(earlier, byte), warp_, lane);
  };
  if (earlier.is_spread()) return machine::lanes_where(bytes, is_ordered);
  return is_ordered(0) ? bytes : 0;
}

// PTX calls such a pair morally strong.
bool WordCheck::are_atomic(Record earlier, Record access) const {
  const Strength weaker = std::min(earlier.strength(), access.strength());
  if (weaker == Strength::weak || weaker == Strength::device) return weaker == Strength::device;
  const int distance = stamping_.distance(earlier, access);
  if (weaker == Strength::block) return distance < 2;
  return distance == 1 || earlier.strength() != access.strength();
}

// Whether all that could race with the earlier access, which precedes this one, would race with this too.
bool WordCheck::replaces(Record access, Record earlier) const {
  if ((earlier.is_write() && !access.is_write()) || access.strength() > earlier.strength()) return false;
  if (access.strength() == Strength::weak || earlier.strength() == Strength::device) return true;
  return stamping_.distance(earlier, access) < (earlier.strength() == Strength::block ? 2 : 1);
}

// A strong write comes before whatever follows a strong read that saw it, with no need of a fence.
bool WordCheck::was_observed(const Line& line, uint32_t word, const Record& write, Record access) const {
  if (write.spread() != Record::observed) return false;
  size_t readers = 0;
  for (const Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    const Record& other = plane->records[word];
    if (&other == &write || other.bytes() == 0 || other.strength() == Strength::weak) continue;
    if (ordered_bytes(other, other.bytes(), access.lane()) != 0) return true;
    ++readers;
  }
  // The read that would excuse it may have been dropped.
  return readers >= most_peers_;
}

// Null if the access adds nothing to its peers.
Record* WordCheck::peer_to_drop(std::span<Record* const> peers, Record access) const {
  if (peers.size() > kFewPeers) return peers[1 + (access.lane() + access.stamp()) % (peers.size() - 1)];
  return stamping_.distance(*peers[0], access) > stamping_.distance(*peers[0], *peers[1]) ? peers[1]
                                                                                          : nullptr;
}

void WordCheck::keep(Line& line, uint32_t word, Record access) const {
  Record* vacant = nullptr;
  Record* victim = &line.planes->records[word];
  for (Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    Record& other = plane->records[word];
    if (other.bytes() == 0) {
      if (vacant == nullptr) vacant = &other;
    } else if ((other.bytes() & access.bytes()) == 0 && other.absorb(access)) {
      return;
    } else if (!other.is_write()) {
      victim = &other;
    }
  }
  if (vacant == nullptr) {
    Plane* added = planes_.extend(line);
    if (added == nullptr && victim->is_write() && !access.is_write()) return;
    vacant = added != nullptr ? &added->records[word] : victim;
  }
  *vacant = access;
}

std::optional<Conflict> WordCheck::operator()(Line& line, uint32_t word, Record access) const {
  std::optional<Conflict> conflict;
  std::array<Record*, kManyPeers> peers;
  size_t peer_count = 0;
  for (Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    Record& earlier = plane->records[word];
    const uint32_t overlap = earlier.bytes() & access.bytes();
    if (overlap == 0) continue;
    uint32_t ordered = ordered_bytes(earlier, overlap, access.lane());
    const bool is_atomic = are_atomic(earlier, access);
    if (is_atomic && observes_ && earlier.is_write()) {
      earlier.mark_observed();
      ordered = overlap;
    }
    const uint32_t racing = is_atomic || !(earlier.is_write() || access.is_write()) ? 0 : overlap & ~ordered;
    const bool says_more =
        !conflict || (conflict->earlier.is_write() && conflict->earlier.strength() == Strength::weak);
    if (racing != 0 && says_more && !was_observed(line, word, earlier, access)) {
      conflict = {earlier, stamping_.moment(earlier, std::countr_zero(racing)), racing};
    }
    if (ordered != 0 && replaces(access, earlier)) earlier.drop(ordered);
    const bool is_peer = earlier.kind() == access.kind() && (access.bytes() & ~earlier.bytes()) == 0;
    if (is_peer && peer_count < most_peers_) peers[peer_count++] = &earlier;
  }
  if (peer_count == most_peers_) {
    Record* dropped = peer_to_drop(std::span(peers).first(peer_count), access);
    if (dropped == nullptr) return conflict;
    dropped->drop(access.bytes());
  }
  keep(line, word, access);
  return conflict;
}

}  // namespace warpcheck::detect
