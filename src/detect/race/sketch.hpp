// A line's records in brief. Most lines are touched only by a few plain accesses, each of neighbouring lanes
// or of one lane alone. Such a line needs no planes, and an access to it is checked in one step for all its
// words.
#pragma once

#include "detect/race/record.hpp"

namespace warpcheck::detect {

// Stands for the records that one plain access leaves on whole words of a line. It is a record with the lane
// that would touch word 0, and in place of the bytes, how fast the lane advances from word to word.
class Span {
 public:
  Span() = default;
  // Each lane has `size` bytes, and `lane` starts at `word`.
  static Span of_lanes(Record access, uint32_t size, uint32_t lane, uint32_t word) {
    const int size_bits = std::countr_zero(size);
    return Span(access.with((lane - (word * 4 >> size_bits)) % machine::kWarpSize, size_bits));
  }
  static Span of_one_lane(Record access, uint32_t lane) { return Span(access.with(lane, kOneLane)); }

  // Its lane and bytes mean nothing.
  Record source() const { return record_; }
  Record record_at(uint32_t word) const {
    const Record access(record_.bits() & ~(Record::kLaneBits | Record::kByteBits));
    return access.spread_over(1U << size_bits())
        .with((record_.lane() + (word * 4 >> size_bits())) % machine::kWarpSize, 15);
  }
  bool operator==(const Span& other) const { return record_.bits() == other.record_.bits(); }

 private:
  static constexpr uint32_t kOneLane = 7;  // As if a lane had the whole line.

  explicit Span(Record record) : record_(record) {}
  uint32_t size_bits() const { return record_.bytes(); }

  Record record_;
};

// No word is in more than two spans, so a sketch fills two planes at most.
struct alignas(machine::kCacheLine) Sketch {
  static constexpr size_t kSpans = 4;

  // The quick way to add more words to the first span.
  bool extend(Span access, uint32_t touched) {
    if (spans[0] != access || ((words[1] | words[2] | words[3]) & touched) != 0) return false;
    words[0] |= touched;
    return true;
  }

  // Adds an access to some words. Returns false, having changed nothing, if it may race or there is no room.
  bool add(Span access, uint32_t touched, const EpochPacking& packing, HappensBefore::Floors floors) {
    std::array<uint32_t, kSpans> left = words;
    uint32_t kept = 0;
    size_t place = kSpans;
    for (size_t index = 0; index < kSpans; ++index) {
      if (const uint32_t overlap = words[index] & touched; overlap != 0) {
        const Fate fate = fate_of(spans[index].source(), access.source(), packing, floors);
        if (fate == Fate::unclear || (fate == Fate::stays && (kept & overlap) != 0)) return false;
        (fate == Fate::stays ? kept : left[index]) ^= overlap;
      }
      if (spans[index] == access || (left[index] == 0 && place == kSpans)) place = index;
    }
    if (place == kSpans) return false;
    words = left;
    spans[place] = access;
    words[place] |= touched;
    return true;
  }

  std::array<Span, kSpans> spans;
  std::array<uint32_t, kSpans> words;  // A bit for each word of the span. With none, the span is vacant.
  uint64_t address;                    // Of its line.

 private:
  enum class Fate : uint8_t { is_replaced, stays, unclear };

  // What becomes of an earlier span, on all the words that the access touches too.
  static Fate fate_of(Record earlier, Record access, const EpochPacking& packing,
                      HappensBefore::Floors floors) {
    const uint64_t difference = earlier.bits() ^ access.bits();
    const int distance = packing.distance(earlier, access);
    const bool has_same_lanes = (difference & (Record::kLaneBits | Record::kByteBits)) == 0;
    const bool is_ordered =
        (distance == 0 && (has_same_lanes || earlier.bits() <= packing.last_before(floors.warp))) ||
        (distance < 2 && earlier.bits() <= packing.last_before(floors.block));
    if (is_ordered) return access.is_write() || !earlier.is_write() ? Fate::is_replaced : Fate::stays;
    // Within a warp, lanes that advance at different rates may be the same thread on some words.
    const bool are_other_threads = distance != 0 || (difference & Record::kByteBits) == 0;
    return are_other_threads && !access.is_write() && !earlier.is_write() ? Fate::stays : Fate::unclear;
  }
};

}  // namespace warpcheck::detect
