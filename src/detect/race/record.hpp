// What is remembered of one access to one 4-byte word.
#pragma once

#include <algorithm>

#include "detect/race/order.hpp"

namespace warpcheck::detect {

// With which other accesses this one is atomic.
enum class Strength : uint8_t {
  weak,
  other_warps,  // Volatile shared memory, which may be a flag between warps but proves no lockstep within
                // one.
  block,
  device,
};

// From the low bit: bytes 4, is_write 1, strength 2, spread 2, place 14, lane 5, and then 36 bits that a
// Stamping shares out between the warp and its time. A record with no bytes is vacant.
class Record {
 public:
  static constexpr uint32_t kMostPlaces = 1 << 14;
  static constexpr int kLaneShift = 23;
  static constexpr int kStampShift = 28;
  static constexpr uint64_t kByteBits = 15;
  static constexpr uint64_t kWriteBit = 16;
  static constexpr uint64_t kShapeBits = kByteBits | 15 << 5;  // Bytes, strength and spread.
  static constexpr uint64_t kLaneBits = uint64_t{31} << kLaneShift;

  // Whose the bytes are. Neighbouring lanes that each take one or two bytes of a word share a record.
  enum Spread : uint8_t {
    one_lane,
    lane_a_byte,
    lane_a_half,
    observed,  // One lane's strong write, which a strong read has seen.
  };

  Record() = default;
  explicit constexpr Record(uint64_t bits) : bits_(bits) {}
  Record(bool is_write, Strength strength, uint32_t place, uint64_t stamp)
      : bits_((is_write ? 16 : 0) | static_cast<uint64_t>(strength) << 5 | uint64_t{place} << 9 |
              stamp << kStampShift) {}

  uint64_t bits() const { return bits_; }
  uint32_t bytes() const { return bits_ & 15; }
  bool is_write() const { return (bits_ & 16) != 0; }
  Strength strength() const { return static_cast<Strength>(bits_ >> 5 & 3); }
  // Whether it writes, and its strength.
  uint32_t kind() const { return bits_ >> 4 & 7; }
  Spread spread() const { return static_cast<Spread>(bits_ >> 7 & 3); }
  uint32_t place() const { return bits_ >> 9 & (kMostPlaces - 1); }
  uint64_t stamp() const { return bits_ >> kStampShift; }
  bool is_spread() const { return spread() == lane_a_byte || spread() == lane_a_half; }
  uint32_t lane() const { return bits_ >> kLaneShift & 31; }
  uint32_t lane_at(uint32_t byte) const { return is_spread() ? (lane() + byte / spread()) % 32 : lane(); }

  Record with(uint64_t lane, uint32_t bytes) const { return Record(bits_ | lane << kLaneShift | bytes); }
  // For a whole word that neighbouring lanes take `size` bytes of each.
  Record spread_over(uint64_t size) const { return Record(bits_ | (size < 4 ? size << 7 : 0)); }
  void drop(uint32_t bytes) { bits_ &= ~uint64_t{bytes}; }
  void mark_observed() { bits_ |= uint64_t{observed} << 7; }

  // Takes in one lane's access to other bytes of the word, if one record can stand for both.
  bool absorb(Record other) {
    constexpr uint64_t kFree = 15 | uint64_t{3} << 7 | uint64_t{31} << kLaneShift;
    if (((bits_ ^ other.bits_) & ~kFree) != 0 || strength() != Strength::weak) return false;
    for (const Spread candidate : {one_lane, lane_a_byte, lane_a_half}) {
      const uint32_t base =
          (other.lane() - (candidate == one_lane ? 0 : std::countr_zero(other.bytes()) / candidate)) % 32;
      const Record both((bits_ & ~kFree) | uint64_t{candidate} << 7 | uint64_t{base} << kLaneShift | bytes() |
                        other.bytes());
      if (!both.agrees_with(*this) || !both.agrees_with(other)) continue;
      *this = both;
      return true;
    }
    return false;
  }

 private:
  bool agrees_with(Record part) const {
    return machine::lanes_where(part.bytes(),
                                [&](int byte) { return lane_at(byte) != part.lane_at(byte); }) == 0;
  }

  uint64_t bits_;
};

// Packs a warp and its time. The fewer warps a launch has, the more bits are left for time.
class Stamping {
 public:
  Stamping(uint64_t first_block, uint64_t blocks, uint32_t warps_per_block)
      : first_block_(first_block),
        warp_bits_(std::bit_width(warps_per_block - 1)),
        block_bits_(std::min<int>(std::bit_width(blocks - 1), 32 - warp_bits_)),
        latest_(static_cast<uint32_t>(
            std::min<uint64_t>(UINT32_MAX, (uint64_t{1} << (36 - warp_bits_ - block_bits_)) - 1))) {}

  // A time past the latest is recorded as time 0, which can hide a race but never invent one.
  uint64_t stamp(uint64_t block, uint32_t warp, uint32_t time) const {
    const uint64_t block_part = (block - first_block_) & ((uint64_t{1} << block_bits_) - 1);
    return (uint64_t{time <= latest_ ? time : 0} << block_bits_ | block_part) << warp_bits_ | warp;
  }

  Moment moment(Record record, uint32_t byte) const {
    const uint64_t stamp = record.stamp();
    const uint64_t block = first_block_ + (stamp >> warp_bits_ & ((uint64_t{1} << block_bits_) - 1));
    return {block * 32 + (stamp & ((1U << warp_bits_) - 1)), record.lane_at(byte),
            static_cast<uint32_t>(stamp >> (warp_bits_ + block_bits_))};
  }

  // The bits of a record that tell its warp from any other, and its block from any other.
  uint64_t warp_mask() const {
    return ((uint64_t{1} << (warp_bits_ + block_bits_)) - 1) << Record::kStampShift;
  }
  uint64_t block_mask() const {
    return ((uint64_t{1} << block_bits_) - 1) << (warp_bits_ + Record::kStampShift);
  }
  // Records compare by time first. This is the greatest from before a time, or a vacant one if none is.
  uint64_t last_before(uint32_t time) const {
    if (time == 0) return 0;
    return time > latest_ ? UINT64_MAX
                          : (uint64_t{time} << (warp_bits_ + block_bits_ + Record::kStampShift)) - 1;
  }

  // 0 within one warp, 1 within one block, and 2 beyond.
  int distance(Record first, Record second) const {
    const uint64_t difference =
        (first.stamp() ^ second.stamp()) & ((uint64_t{1} << (warp_bits_ + block_bits_)) - 1);
    return difference == 0 ? 0 : difference >> warp_bits_ == 0 ? 1 : 2;
  }

 private:
  uint64_t first_block_;
  int warp_bits_;
  int block_bits_;
  uint32_t latest_;
};

}  // namespace warpcheck::detect
