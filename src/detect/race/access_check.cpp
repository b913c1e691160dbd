#include "detect/race/access_check.hpp"

#include "detect/race/quick_check.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::detect {
namespace {

using machine::EachLane;
using machine::kWarpSize;
using machine::Lanes;
using Pattern = machine::Access::Pattern;

uint32_t bits_between(uint32_t first, uint32_t count) {
  assert(count != 0 && first + count <= 32);
  return UINT32_MAX >> (32 - count) << first;
}

class AccessCheck {
 public:
  AccessCheck(const WarpAccess& access, const machine::PerLane<uint64_t>& offsets, const Shadow& shadow,
              const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts)
      : access_(access),
        offsets_(offsets),
        shadow_(shadow),
        order_(order),
        rules_(rules),
        conflicts_(conflicts),
        quick_(order, shadow.packing, access.warp, access.record, has_few_peers(), access.observes,
               shadow.unordered_bits),
        // An observing access has a tag of its own, since it must mark writes that others of its kind leave
        // alone.
        settled_tag_(ShadowLine::tag_of(shadow.planes.generation(), access.record.kind(), access.observes)) {}

  void run() {
    if (!rules_.takes_shortcuts || !QuickCheck::suits(access_.record) || access_.is_volatile_store) {
      check_lanes<false>(access_.lanes);
    } else {
      const Lanes rest = lanes_that_matter() & ~check_runs();
      check_lanes<true>(access_.used_bytes == 15 && !rules_.takes_locks ? check_private_words(rest) : rest);
    }
    leave();
  }

 private:
  bool has_few_peers() const { return rules_.most_peers == WordCheck::kFewPeers; }

  // When lanes with the same happens-before all read one word, only the first and the last are recorded. A
  // later write by any lane races with at least one of those two.
  Lanes lanes_that_matter() const {
    const Lanes lanes = access_.lanes;
    if (access_.pattern != Pattern::uniform || access_.record.is_write()) return lanes;
    const bool loses_nothing = has_few_peers() || std::popcount(lanes) > int{WordCheck::kManyPeers};
    if (!loses_nothing || !order_.are_lanes_alike(access_.warp)) return lanes;
    return (lanes & (0 - lanes)) | std::bit_floor(lanes);
  }

  // The lanes whose bytes come straight after those of the lane before. Lanes 5 and 6 are a cheap first
  // sample.
  Lanes followers() const {
    if (access_.pattern != Pattern::scattered) return access_.pattern == Pattern::contiguous ? ~Lanes{1} : 0;
    if (access_.size < 4 || offsets_[5] + access_.size != offsets_[6]) return 0;
    uint64_t found = 0;
    for (int lane = 1; lane < kWarpSize; ++lane)
      found |= offsets_[lane - 1] + access_.size == offsets_[lane] ? machine::kLaneBits<uint64_t>[lane] : 0;
    return found & access_.lanes & access_.lanes << 1;
  }

  // Checks runs of lanes with contiguous bytes, a line at a time. Returns the lanes that are done.
  Lanes check_runs() {
    const bool takes_whole_words = access_.used_bytes == bits_between(0, access_.size) &&
                                   (access_.size >= 4 || (access_.record.strength() == Strength::weak &&
                                                          (shadow_.start + offsets_[0]) % 4 == 0));
    Lanes done = 0;
    for (Lanes rest = takes_whole_words ? followers() : 0; rest != 0;) {
      const int first = machine::first_lane(rest) - 1;
      const int count = 1 + std::countr_one(rest >> (first + 1));
      rest &= ~bits_between(first, count);
      if (count >= 4 && check_run(first, count)) done |= bits_between(first, count);
    }
    return done;
  }

  // Returns false if some word needs a WordCheck. The whole run is then checked again, which does no harm.
  bool check_run(int first_lane, int lanes) {
    const uint64_t start = (shadow_.start + offsets_[first_lane]) / 4;
    const uint32_t total = access_.size * lanes / 4;
    for (uint32_t done = 0; done < total;) {
      const uint32_t first = (start + done) % kWordsInLine;
      const uint32_t count = std::min(kWordsInLine - first, total - done);
      if (!check_words((start + done) / kWordsInLine, first, count, done + first_lane * access_.size / 4))
        return false;
      done += count;
    }
    return true;
  }

  // Checks `count` words of one line, starting at word `first`. `words_before` gives each word its lane: it
  // is how many words would come before `first` if the run began at lane 0.
  bool check_words(uint64_t index, uint32_t first, uint32_t count, uint64_t words_before) {
    ShadowLine& line = shadow_.lines[index];
    const uint32_t words = bits_between(first, count);
    if (line.is_settled(settled_tag_, words)) return true;
    const bool is_fresh = enter(index);
    const Record whole = access_.record.spread_over(access_.size);
    const int size_bits = std::countr_zero(access_.size);
    const auto record_at = [&](uint64_t word) {
      return whole.with((words_before + word) * 4 >> size_bits, 15);
    };
    const QuickCheck quick = quick_;
    Record* __restrict firsts = &line.planes->records[first];
    if (is_fresh) {
      for (uint64_t word = 0; word < count; ++word) firsts[word] = record_at(word);
      return true;
    }
    QuickCheck::Mask are_done = UINT64_MAX;
    if (line.planes->next == nullptr) {
      for (uint64_t word = 0; word < count; ++word) are_done &= quick(firsts[word], record_at(word)).is_done;
      if (are_done != 0) return true;
      shadow_.planes.extend(line);
    }
    assert(line.planes->next != nullptr && "a line may always have two planes");
    if (line.planes->next->next != nullptr) return false;
    Record* __restrict seconds = &line.planes->next->records[first];
    QuickCheck::Mask are_settled = are_done = UINT64_MAX;
    for (uint64_t word = 0; word < count; ++word) {
      const QuickCheck::Outcome outcome = quick(firsts[word], seconds[word], record_at(word));
      are_done &= outcome.is_done;
      are_settled &= outcome.is_settled;
    }
    if (are_settled != 0) line.settle(settled_tag_, words);
    return are_done != 0;
  }

  // The fast path for scattered words that each belong to one thread. It goes on while each lane finds its
  // word vacant, or holding only a record of its own that it can replace. Returns the lanes that are left.
  Lanes check_private_words(Lanes lanes) {
    ShadowLine* const lines = shadow_.lines;
    const uint64_t start = shadow_.start;
    const uint32_t generation = shadow_.planes.generation();
    const Record access = access_.record;
    const uint64_t must_match = shadow_.packing.warp_mask() | Record::kLaneBits | Record::kShapeBits |
                                (access.is_write() ? 0 : Record::kWriteBit);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = machine::first_lane(lanes);
      const uint64_t position = start + offsets_[lane];
      ShadowLine& line = lines[position / kLineSize];
      if (line.generation != generation)
        shadow_.planes.refresh(line, shadow_.address + position / kLineSize * kLineSize);
      Record& only = line.planes->records[position / 4 % kWordsInLine];
      const Record record = access.with(lane, 15);
      const bool is_replaceable = only.bytes() == 0 || ((only.bits() ^ record.bits()) & must_match) == 0;
      if (!is_replaceable || line.planes->next != nullptr) break;
      only = record;
    }
    return lanes;
  }

  template <bool IsQuick>
  void check_lanes(Lanes lanes) {
    const uint32_t used = access_.used_bytes;
    const uint32_t words = bits_between(0, (access_.size + 3) / 4);
    for (const int lane : EachLane(lanes)) {
      const uint64_t position = shadow_.start + offsets_[lane];
      ShadowLine& line = shadow_.lines[position / kLineSize];
      uint64_t word = position / 4;
      if (IsQuick && line.is_settled(settled_tag_, words << word % kWordsInLine)) continue;
      enter(position / kLineSize);
      for (uint32_t bytes = used << position % 4; bytes != 0; bytes >>= 4, ++word) {
        const Record record = access_.record.with(lane, bytes & 15);
        if (record.bytes() != 0 && !(IsQuick && check_quickly(line, word % kWordsInLine, record)))
          check_in_full(line, word, record);
      }
    }
  }

  bool check_quickly(ShadowLine& line, uint32_t word, Record record) {
    Record& first = line.planes->records[word];
    Plane* second = line.planes->next;
    if (second == nullptr) {
      if (first.bytes() != 0) return quick_(first, record).is_done != 0;
      first = record;
      return true;
    }
    if (second->next != nullptr) return false;
    const QuickCheck::Outcome outcome = quick_(first, second->records[word], record);
    if (outcome.is_settled != 0 && record.bytes() == 15) line.settle(settled_tag_, 1U << word);
    return outcome.is_done != 0;
  }

  [[gnu::noinline]] void check_in_full(ShadowLine& line, uint64_t word, Record record) {
    line.unsettle(1U << word % kWordsInLine);
    const WordCheck check(order_, shadow_.packing, shadow_.planes, access_.warp, rules_.most_peers,
                          access_.observes, access_.is_volatile_store);
    check(line, word % kWordsInLine, record, word * 4 - shadow_.start, conflicts_);
  }

  // Makes the line the current one, and locks it if need be. Returns true if it has no records yet.
  bool enter(uint64_t index) {
    ShadowLine* line = &shadow_.lines[index];
    if (line == entered_) return false;
    leave();
    entered_ = line;
    if (rules_.takes_locks) line->lock.lock();
    return shadow_.planes.refresh(*line, shadow_.address + index * kLineSize);
  }

  void leave() {
    if (rules_.takes_locks && entered_ != nullptr) entered_->lock.unlock();
  }

  const WarpAccess access_;
  const machine::PerLane<uint64_t>& offsets_;
  const Shadow shadow_;
  const HappensBefore& order_;
  const CheckRules rules_;
  std::vector<Conflict>& conflicts_;
  const QuickCheck quick_;
  const uint32_t settled_tag_;
  ShadowLine* entered_ = nullptr;
};

void run_access_check(AccessCheck& check) { check.run(); }

}  // namespace

void check_access(const WarpAccess& access, const machine::PerLane<uint64_t>& offsets, const Shadow& shadow,
                  const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts) {
  assert(access.lanes != 0 && access.record.bytes() == 0 && std::has_single_bit(access.size));
  assert(rules.most_peers == WordCheck::kFewPeers || rules.most_peers == WordCheck::kManyPeers);
  AccessCheck check(access, offsets, shadow, order, rules, conflicts);
  machine::vectorized<run_access_check>()(check);
}

}  // namespace warpcheck::detect
