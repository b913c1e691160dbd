#include "detect/race/access_check.hpp"

#include "detect/race/quick_check.hpp"
#include "machine/vector_isa.hpp"
#include "machine/vectors.hpp"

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

// The quickest way for lanes that each go on along a line of their own. `words` are those of a lane at the
// start of a line. It stops at the first lane that does otherwise, and returns the lanes that are left.
[[gnu::noinline]] Lanes extend_sketches(Lanes lanes, ShadowLine* lines, uint64_t start,
                                        const uint32_t* offsets, uint32_t words, Record access,
                                        uint32_t generation) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = machine::first_lane(lanes);
    const uint64_t position = start + offsets[lane];
    const ShadowLine& line = lines[position / kLineSize];
    if (line.generation != generation || !line.is_sketched ||
        !line.sketch->extend(Span::of_one_lane(access, lane), words << position / 4 % kWordsInLine))
      break;
  }
  return lanes;
}

class AccessCheck {
 public:
  AccessCheck(const WarpAccess& access, const machine::Offsets& offsets, const Shadow& shadow,
              const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts)
      : access_(access),
        offsets_(offsets),
        shadow_(shadow),
        order_(order),
        rules_(rules),
        conflicts_(conflicts),
        start_(shadow.start + offsets.base),
        word_check_(order, shadow.packing, shadow.planes, access.warp, rules.most_peers, access.observes,
                    access.is_volatile_store),
        // An observing access has a tag of its own, since it must mark writes that others of its kind leave
        // alone. So has a volatile store, which looks for the writes that others of its kind ignore.
        settled_tag_(access.is_volatile_store ? ShadowLine::kNeverSettled
                                              : ShadowLine::tag_of(shadow.planes.generation(),
                                                                   access.record.kind(), access.observes)) {}

  void run() {
    if (!rules_.takes_shortcuts || !QuickCheck::suits(access_.record)) {
      check_lanes<false>(access_.lanes);
    } else if (access_.pattern == Pattern::contiguous && takes_all_bytes()) {
      if (!check_run(0, kWarpSize)) check_lanes<true>(access_.lanes);
    } else if (!is_all_settled()) {
      check_in_order(lanes_that_matter());
    }
    leave();
  }

 private:
  bool has_few_peers() const { return rules_.most_peers == WordCheck::kFewPeers; }
  bool takes_all_bytes() const { return access_.used_bytes == bits_between(0, access_.size); }
  bool can_sketch() const { return shadow_.has_sketches && access_.record.strength() == Strength::weak; }
  uint64_t position_of(int lane) const { return start_ + offsets_.from_base[lane]; }
  bool has_planes(int lane) {
    ShadowLine& line = shadow_.lines[position_of(lane) / kLineSize];
    enter(line);
    return !shadow_.planes.is_stale(line) && !line.is_sketched;
  }
  QuickCheck quick_check() const {
    return {order_, shadow_.packing, access_, has_few_peers(), shadow_.unordered_bits};
  }

  // Lanes that share one place, or roam over a small table, soon find all of it settled.
  bool is_all_settled() const {
    constexpr uint64_t kMostLines = 16;
    const uint64_t first = position_of(machine::first_lane(access_.lanes));
    const ShadowLine& line = shadow_.lines[first / kLineSize];
    if (access_.pattern == Pattern::uniform && first % 4 == 0)
      return shadow_.is_settled(settled_tag_, first, access_.used_bytes);
    if (!line.is_settled(settled_tag_, UINT32_MAX)) return false;
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    for (const uint32_t offset : offsets_.from_base) {
      lowest = std::min(lowest, offset);
      highest = std::max(highest, offset);
    }
    if (highest - lowest >= kMostLines * kLineSize) return false;
    for (uint64_t index = (start_ + lowest) / kLineSize; index <= (start_ + highest) / kLineSize; ++index) {
      if (!shadow_.lines[index].is_settled(settled_tag_, UINT32_MAX)) return false;
    }
    return true;
  }

  // When lanes with the same happens-before all read one word, only the first and the last are recorded. A
  // later write by any lane races with at least one of those two.
  Lanes lanes_that_matter() const {
    const Lanes lanes = access_.lanes;
    if (access_.pattern != Pattern::uniform || access_.record.is_write()) return lanes;
    const bool loses_nothing = has_few_peers() || std::popcount(lanes) > int{WordCheck::kManyPeers};
    if (!loses_nothing || !order_.are_lanes_alike(access_.warp)) return lanes;
    return (lanes & (0 - lanes)) | std::bit_floor(lanes);
  }

  // The lanes whose bytes come straight after those of the lane before.
  Lanes followers() const {
    if (offsets_.step != access_.size && offsets_.step != machine::Offsets::kIrregular) return 0;
    const uint32_t* offsets = offsets_.from_base.data();
    machine::Words before{};
    machine::Words found{};
    for (int first = 0; first < kWarpSize; first += machine::kEight) {
      const machine::Words own = machine::vector_at(offsets + first);
      const machine::Words previous = __builtin_shufflevector(before, own, 7, 8, 9, 10, 11, 12, 13, 14);
      found |= previous + access_.size == own ? machine::vector_at(&machine::kLaneBits<Lanes>[first]) : 0;
      before = own;
    }
    Lanes lanes = 0;
    for (int lane = 0; lane < machine::kEight; ++lane) lanes |= found[lane];
    return lanes & access_.lanes & access_.lanes << 1;
  }

  // Runs of lanes with contiguous bytes are checked a line at a time. Of two lanes that share a word, the
  // lower must come first, as it does when the access is carried out.
  void check_in_order(Lanes lanes) {
    for (Lanes rest = takes_all_bytes() ? followers() : 0;;) {
      const int first = rest != 0 ? machine::first_lane(rest) - 1 : kWarpSize;
      if (const Lanes lower = lanes & ((uint64_t{1} << first) - 1); lower != 0) {
        check_singly(lower);
        lanes &= ~lower;
      }
      if (rest == 0) return;
      const int count = 1 + std::countr_one(rest >> (first + 1));
      rest &= ~bits_between(first, count);
      if (check_run(first, count)) lanes &= ~bits_between(first, count);
    }
  }

  void check_singly(Lanes lanes) {
    // Sketches and QuickCheck know nothing of what a lane has acquired.
    if (access_.record.strength() == Strength::weak && !has_few_peers() &&
        order_.seem_to_have_acquired(access_.warp, lanes) && has_planes(machine::first_lane(lanes)))
      return check_lanes<false>(check_hand_overs(lanes));
    check_lanes<true>(can_sketch_lanes() ? sketch_lanes(lanes) : lanes);
  }

  // Returns false if some word needs a WordCheck. The whole run is then checked again, which does no harm.
  bool check_run(int first_lane, int lanes) {
    const uint64_t position = position_of(first_lane);
    const uint32_t size = access_.size;
    if ((position | size * lanes) % 4 != 0 || (position & (size - 1)) != 0) return false;
    if (size < 4 && access_.record.strength() != Strength::weak) return false;
    const uint32_t total = size * lanes / 4;
    for (uint32_t done = 0; done < total;) {
      const uint64_t word = position / 4 + done;
      const uint32_t first = word % kWordsInLine;
      const uint32_t count = std::min(kWordsInLine - first, total - done);
      const uint32_t lane = first_lane + (done * 4 >> std::countr_zero(size));
      if (!check_words(word / kWordsInLine, first, count, Span::of_lanes(access_.record, size, lane, first)))
        return false;
      done += count;
    }
    return true;
  }

  // Checks `count` words of one line, starting at word `first`.
  bool check_words(uint64_t index, uint32_t first, uint32_t count, Span span) {
    ShadowLine& line = shadow_.lines[index];
    const uint32_t words = bits_between(first, count);
    if (line.is_settled(settled_tag_, words)) return true;
    enter(line);
    if (can_sketch() && shadow_.sketch(index, span, words, order_, access_.warp)) return true;
    const bool is_fresh = shadow_.planes.give_planes(line, shadow_.address_of(index));
    const auto record_at = [&](uint32_t word) { return span.record_at(first + word); };
    Record* __restrict firsts = &line.planes->records[first];
    if (is_fresh) {
      for (uint32_t word = 0; word < count; ++word) firsts[word] = record_at(word);
      return true;
    }
    const QuickCheck quick = quick_check();
    QuickCheck::Mask are_done = UINT64_MAX;
    if (line.planes->next == nullptr) {
      for (uint64_t word = 0; word < count; ++word) are_done &= quick(firsts[word], record_at(word)).is_done;
      if (are_done != 0) return true;
      shadow_.planes.extend(line);
    }
    assert(line.planes->next != nullptr && "a line may always have two planes");
    if (line.planes->next->next != nullptr) return false;
    Record* __restrict seconds = &line.planes->next->records[first];
    if (access_.observes && !access_.record.is_write()) {
      are_done = UINT64_MAX;
      for (uint64_t word = 0; word < count; ++word)
        are_done &= QuickCheck::observe(firsts[word], seconds[word], record_at(word));
      if (are_done != 0) return true;
    }
    QuickCheck::Mask are_settled = are_done = UINT64_MAX;
    for (uint64_t word = 0; word < count; ++word) {
      const QuickCheck::Outcome outcome = quick(firsts[word], seconds[word], record_at(word));
      are_done &= outcome.is_done;
      are_settled &= outcome.is_settled;
    }
    if (are_settled != 0) line.settle(settled_tag_, words);
    return are_done != 0;
  }

  bool can_sketch_lanes() const {
    return can_sketch() && access_.size >= 4 && takes_all_bytes() &&
           (position_of(0) & (access_.size - 1)) == 0;
  }

  // The fast path for lanes that each touch whole words on their own. Returns the lanes that are left.
  Lanes sketch_lanes(Lanes lanes) {
    const uint32_t words = bits_between(0, access_.size / 4);
    const Record access = access_.record;
    if (!rules_.takes_locks)
      lanes = extend_sketches(lanes, shadow_.lines, start_, offsets_.from_base.data(), words, access,
                              shadow_.planes.generation());
    Lanes left = 0;
    for (const int lane : EachLane(lanes)) {
      const uint64_t position = position_of(lane);
      ShadowLine& line = shadow_.lines[position / kLineSize];
      const uint32_t own = words << position / 4 % kWordsInLine;
      if (line.is_settled(settled_tag_, own)) continue;
      enter(line);
      if (shadow_.sketch(position / kLineSize, Span::of_one_lane(access, lane), own, order_, access_.warp))
        continue;
      // Later lanes must not be recorded on the line before this one is, so it gets its planes now.
      shadow_.planes.give_planes(line, shadow_.address_of(position / kLineSize));
      left |= machine::lane_bit(lane);
    }
    return left;
  }

  // It stops at the first lane that is no such case, and returns the lanes that are left.
  Lanes check_hand_overs(Lanes lanes) {
    for (; lanes != 0 && access_.size <= 4; lanes &= lanes - 1) {
      const int lane = machine::first_lane(lanes);
      const uint64_t position = position_of(lane);
      const Record record = access_.record.with(lane, access_.used_bytes << position % 4 & 15);
      if (!has_planes(lane) || !word_check_.check_hand_over(shadow_.lines[position / kLineSize],
                                                            position / 4 % kWordsInLine, record))
        break;
    }
    return lanes;
  }

  template <bool IsQuick>
  void check_lanes(Lanes lanes) {
    if (lanes == 0) return;
    const uint32_t used = access_.used_bytes;
    const uint32_t words = words_with(used << position_of(machine::first_lane(lanes)) % 4);
    const QuickCheck quick = quick_check();
    for (const int lane : EachLane(lanes)) {
      const uint64_t position = position_of(lane);
      ShadowLine& line = shadow_.lines[position / kLineSize];
      uint64_t word = position / 4;
      if (IsQuick && line.is_settled(settled_tag_, words << word % kWordsInLine)) continue;
      enter(line);
      shadow_.planes.give_planes(line, shadow_.address_of(position / kLineSize));
      for (uint32_t bytes = used << position % 4; bytes != 0; bytes >>= 4, ++word) {
        const Record record = access_.record.with(lane, bytes & 15);
        if (record.bytes() != 0 && !(IsQuick && check_quickly(quick, line, word % kWordsInLine, record)))
          check_in_full(line, word, record);
      }
    }
  }

  bool check_quickly(const QuickCheck& quick, ShadowLine& line, uint32_t word, Record record) {
    Record& first = line.planes->records[word];
    Plane* second = line.planes->next;
    if (second == nullptr) {
      if (first.bytes() != 0 && !quick.plainly_replaces(record, first))
        return quick(first, record).is_done != 0;
      first = record;
      return true;
    }
    if (second->next != nullptr) return is_needless_read(line, word, record);
    const QuickCheck::Outcome outcome = quick(first, second->records[word], record);
    if (outcome.is_settled != 0 && record.bytes() == 15) line.settle(settled_tag_, 1U << word);
    return outcome.is_done != 0;
  }

  // For a word with many records, such as one of a table of bytes. Says whether each byte that the access
  // reads has already been read by two threads that nothing can order.
  [[gnu::noinline]] bool is_needless_read(ShadowLine& line, uint32_t word, Record read) const {
    if (!has_few_peers() || read.is_write() || read.strength() != Strength::weak) return false;
    std::array<uint64_t, 4> readers{};
    uint32_t once = 0;
    uint32_t twice = 0;
    for (const Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
      const Record other = plane->records[word];
      if (other.bytes() != 0 && other.kind() != read.kind()) return false;
      for (const int byte : EachLane(other.bytes())) {
        if (!machine::has_lane(once, byte)) readers[byte] = other.bits();
        if (((readers[byte] ^ other.bits()) & shadow_.unordered_bits) != 0) twice |= 1U << byte;
      }
      once |= other.bytes();
    }
    if (twice == 15) line.settle(settled_tag_, 1U << word);
    return (read.bytes() & ~twice) == 0;
  }

  void check_in_full(ShadowLine& line, uint64_t word, Record record) {
    line.unsettle(1U << word % kWordsInLine);
    word_check_(line, word % kWordsInLine, record, word * 4 - shadow_.start, conflicts_);
  }

  // Makes the line the current one, and locks it if need be.
  void enter(ShadowLine& line) {
    if (!rules_.takes_locks || &line == locked_) return;
    leave();
    line.lock.lock();
    locked_ = &line;
  }

  void leave() {
    if (locked_ != nullptr) locked_->lock.unlock();
  }

  const WarpAccess& access_;
  const machine::Offsets& offsets_;
  const Shadow& shadow_;
  const HappensBefore& order_;
  const CheckRules& rules_;
  std::vector<Conflict>& conflicts_;
  const uint64_t start_;
  const WordCheck word_check_;
  const uint32_t settled_tag_;
  ShadowLine* locked_ = nullptr;
};

void run_access_check(const WarpAccess& access, const machine::Offsets& offsets, const Shadow& shadow,
                      const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts) {
  AccessCheck(access, offsets, shadow, order, rules, conflicts).run();
}

}  // namespace

void check_access(const WarpAccess& access, const machine::Offsets& offsets, const Shadow& shadow,
                  const HappensBefore& order, const CheckRules& rules, std::vector<Conflict>& conflicts) {
  assert(access.lanes != 0 && access.record.bytes() == 0 && std::has_single_bit(access.size));
  assert(rules.most_peers == WordCheck::kFewPeers || rules.most_peers == WordCheck::kManyPeers);
  machine::vectorized<run_access_check>()(access, offsets, shadow, order, rules, conflicts);
}

}  // namespace warpcheck::detect
