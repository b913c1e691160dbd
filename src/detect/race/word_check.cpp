#include "detect/race/word_check.hpp"

namespace warpcheck::detect {

uint32_t WordCheck::ordered_bytes(Record earlier, uint32_t bytes, Record access) const {
  const uint32_t lane = access.lane();
  if (!earlier.is_spread() && earlier.lane() == lane && packing_.distance(earlier, access) == 0) return bytes;
  const auto is_ordered = [&](int byte) {
    return order_.precedes(packing_.epoch_of(earlier, byte), warp_, lane);
  };
  if (earlier.is_spread()) return machine::lanes_where(bytes, is_ordered);
  return is_ordered(0) ? bytes : 0;
}

[[gnu::flatten]] bool WordCheck::check_hand_over(ShadowLine& line, uint32_t word, Record access) const {
  assert(access.strength() == Strength::weak);
  Plane* last = line.planes->next;
  if (last == nullptr || last->next != nullptr || line.spills != 0) return false;
  Record& first = line.planes->records[word];
  Record& second = last->records[word];
  const auto is_handed_over = [&](Record earlier) {
    return earlier.bytes() == 0 || (((earlier.bits() ^ access.bits()) & Record::kShapeBits) == 0 &&
                                    ordered_bytes(earlier, earlier.bytes(), access) != 0);
  };
  if ((second.bytes() != 0 && second.is_write()) || !is_handed_over(first) || !is_handed_over(second))
    return false;
  const bool keeps_first = !access.is_write() && first.bytes() != 0 && first.is_write();
  second = keeps_first ? access : Record(0);
  if (!keeps_first) first = access;
  return true;
}

// Whether each access is atomic in a scope that includes the other, which PTX calls morally strong. Their
// sizes are not compared, which is Exemption::mixed_size_atomics.
bool WordCheck::are_atomic(Record earlier, Record access) const {
  const Strength weaker = std::min(earlier.strength(), access.strength());
  if (weaker == Strength::weak || weaker == Strength::device) return weaker == Strength::device;
  const int distance = packing_.distance(earlier, access);
  if (weaker == Strength::block) return distance < 2;
  return distance != 0 || earlier.strength() != access.strength();
}

// Whether an earlier access that happens before this one can be forgotten, because whatever would race with
// it races with this one too.
bool WordCheck::replaces(Record access, Record earlier) const {
  if ((earlier.is_write() && !access.is_write()) || access.strength() > earlier.strength()) return false;
  // A plain read leaves a strong one in place, because was_observed may still need that.
  if (access.strength() == Strength::weak) return access.is_write() || earlier.strength() == Strength::weak;
  if (earlier.strength() == Strength::device) return true;
  return packing_.distance(earlier, access) < (earlier.strength() == Strength::block ? 2 : 1);
}

// In PTX, a strong write happens before whatever follows a strong read that saw it, even with no fence. Any
// strong access to the word is taken for that read, which is Exemption::observed_atomic_write.
[[gnu::noinline]] bool WordCheck::was_observed(const ShadowLine& line, uint32_t word, const Record& write,
                                               Record access, bool follows_strong) const {
  if (write.spread() != Record::observed) return false;
  if (follows_strong) return true;
  size_t readers = 0;
  for (const Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    const Record& other = plane->records[word];
    if (&other == &write || other.bytes() == 0 || other.strength() == Strength::weak) continue;
    if (ordered_bytes(other, other.bytes(), access) != 0) return true;
    ++readers;
  }
  // If the word's peers are at their limit, the read that saw the write may have been dropped.
  return readers >= most_peers_ &&
         (order_.follows_poll(line.planes->address + uint64_t{word} * 4, warp_, access.lane(), false) ||
          order_.has_acquired(warp_, access.lane()));
}

// Chooses the peer that makes room for the access. Returns null if the access is the one to leave out.
Record* WordCheck::peer_to_drop(std::span<Record* const> peers, Record access) const {
  assert(peers.size() == kFewPeers || peers.size() == kManyPeers);
  if (peers.size() > kFewPeers)
    return peers[1 + (access.lane() + access.packed_epoch()) % (peers.size() - 1)];
  return packing_.distance(*peers[0], access) > packing_.distance(*peers[0], *peers[1]) ? peers[1] : nullptr;
}

// A spilled read is compared only with the first write to its bytes, which bounds the work.
[[gnu::noinline]] void WordCheck::check_spilled_reads(ShadowLine& line, uint32_t word, Record write,
                                                      uint64_t word_offset,
                                                      std::vector<Conflict>& conflicts) const {
  std::erase_if(planes_.spills().of(line.spills, word), [&](Record read) {
    const uint32_t overlap = read.bytes() & write.bytes();
    const uint32_t racing = overlap & ~ordered_bytes(read, overlap, write);
    if (racing != 0) {
      conflicts.push_back({read, packing_.epoch_of(read, std::countr_zero(racing)),
                           static_cast<int>(write.lane()), racing, word_offset});
    }
    return overlap != 0;
  });
}

// Records the access. If the line can have no more planes, it overwrites a read, or failing that a write.
void WordCheck::keep(ShadowLine& line, uint32_t word, Record access) const {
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

[[gnu::flatten, gnu::noinline]] void WordCheck::operator()(ShadowLine& line, uint32_t word, Record access,
                                                           uint64_t word_offset,
                                                           std::vector<Conflict>& conflicts) const {
  assert(word < kWordsInLine && access.bytes() != 0 && line.generation == planes_.generation());
  std::array<Record*, kManyPeers> peers;
  size_t peer_count = 0;
  // A strong record that happens before the access may be dropped below, before was_observed can see it.
  bool follows_strong = false;
  // A word with many readers has mostly those of other blocks, which then need no closer look.
  const bool ignores_far_reads = !access.is_write() && line.planes->next != nullptr &&
                                 line.planes->next->next != nullptr &&
                                 !order_.has_acquired(warp_, access.lane());
  const auto note_if_peer = [&](Record& earlier) {
    const bool is_peer = earlier.kind() == access.kind() && (access.bytes() & ~earlier.bytes()) == 0;
    if (is_peer && peer_count < most_peers_) peers[peer_count++] = &earlier;
  };
  for (Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
    Record& earlier = plane->records[word];
    const uint32_t overlap = earlier.bytes() & access.bytes();
    if (overlap == 0) continue;
    if (ignores_far_reads && !earlier.is_write() && packing_.distance(earlier, access) == 2) {
      note_if_peer(earlier);
      continue;
    }
    uint32_t ordered = ordered_bytes(earlier, overlap, access);
    follows_strong = follows_strong || (ordered != 0 && earlier.strength() != Strength::weak);
    const bool is_atomic = are_atomic(earlier, access);
    if (is_atomic && observes_ && earlier.is_write()) {
      earlier.mark_observed();
      ordered = overlap;
    }
    const uint32_t racing = is_atomic || !(earlier.is_write() || access.is_write()) ? 0 : overlap & ~ordered;
    if (racing != 0 && was_observed(line, word, earlier, access, follows_strong)) {
      ordered = overlap;  // So a store that replaces the read's record replaces the write's too.
    } else if (racing != 0) {
      conflicts.push_back({earlier, packing_.epoch_of(earlier, std::countr_zero(racing)),
                           static_cast<int>(access.lane()), racing, word_offset});
    } else if (is_volatile_store_ && is_atomic && earlier.is_write() && ordered == 0) {
      conflicts.push_back({earlier, packing_.epoch_of(earlier, 0), static_cast<int>(access.lane()), overlap,
                           word_offset, true});
    }
    if (ordered != 0 && replaces(access, earlier)) earlier.drop(ordered);
    note_if_peer(earlier);
  }
  if (line.spills != 0 && access.is_write()) check_spilled_reads(line, word, access, word_offset, conflicts);
  if (peer_count == most_peers_) {
    Record* dropped = peer_to_drop(std::span(peers).first(peer_count), access);
    if (dropped == nullptr) return;
    if (most_peers_ == kManyPeers && !access.is_write() && access.strength() == Strength::weak)
      planes_.spills().add(line.spills, word, *dropped);
    dropped->drop(access.bytes());
    if (dropped->bytes() == 0 && access.bytes() == Record::kByteBits) {
      *dropped = access;
      return;
    }
  }
  keep(line, word, access);
}

}  // namespace warpcheck::detect
