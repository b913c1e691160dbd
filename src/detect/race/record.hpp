// A record is the shadow cell of the race check: what is remembered of one access to one 4-byte word.
#pragma once

#include <algorithm>

#include "detect/race/happens_before.hpp"

namespace warpcheck::detect {

// Says with which other threads' accesses an access is atomic. PTX calls any that is not weak a strong
// access.
enum class Strength : uint8_t {
  weak,
  other_warps,  // Of its block. Only Exemption::volatile_shared_flag gives this.
  block,
  device,
};

// The fields and their widths, from the lowest bit: bytes 4, is_write 1, strength 2, spread 2, place 14, lane
// 5 and packed epoch 36. `bytes` has a bit for each byte of the word, and a record with none is vacant.
class Record {
 public:
  static constexpr uint32_t kMostPlaces = 1 << 14;
  static constexpr int kLaneShift = 23;
  static constexpr int kEpochShift = 28;
  static constexpr uint64_t kByteBits = 15;
  static constexpr uint64_t kWriteBit = 16;
  static constexpr uint64_t kShapeBits = kByteBits | 15 << 5;  // Bytes, strength and spread.
  static constexpr uint64_t kLaneBits = uint64_t{31} << kLaneShift;

  // Says which lane touched each byte. Neighbouring lanes that each touch one or two bytes share a record.
  enum Spread : uint8_t {
    one_lane,
    lane_a_byte,
    lane_a_half,
    observed,  // One lane's strong write, which a strong read has seen.
  };

  Record() = default;
  explicit constexpr Record(uint64_t bits) : bits_(bits) {}
  Record(bool is_write, Strength strength, uint32_t place, uint64_t packed)
      : bits_((is_write ? 16 : 0) | static_cast<uint64_t>(strength) << 5 | uint64_t{place} << 9 |
              packed << kEpochShift) {
    assert(place < kMostPlaces && packed >> (64 - kEpochShift) == 0);
  }

  uint64_t bits() const { return bits_; }
  uint32_t bytes() const { return bits_ & 15; }
  bool is_write() const { return (bits_ & 16) != 0; }
  Strength strength() const { return static_cast<Strength>(bits_ >> 5 & 3); }
  bool is_plain_store() const { return is_write() && strength() == Strength::weak; }
  // `is_write` and `strength` as one number.
  uint32_t kind() const { return bits_ >> 4 & 7; }
  Spread spread() const { return static_cast<Spread>(bits_ >> 7 & 3); }
  uint32_t place() const { return bits_ >> 9 & (kMostPlaces - 1); }
  uint64_t packed_epoch() const { return bits_ >> kEpochShift; }
  bool is_spread() const { return spread() == lane_a_byte || spread() == lane_a_half; }
  uint32_t lane() const { return bits_ >> kLaneShift & 31; }
  uint32_t lane_at(uint32_t byte) const { return is_spread() ? (lane() + byte / spread()) % 32 : lane(); }

  // Completes a record that has no lane and no bytes yet.
  Record with(uint64_t lane, uint32_t bytes) const {
    assert((bits_ & (kLaneBits | kByteBits)) == 0 && lane < machine::kWarpSize && bytes <= kByteBits);
    return Record(bits_ | lane << kLaneShift | bytes);
  }
  // Makes the record stand for neighbouring lanes that each touch `size` bytes of the word.
  Record spread_over(uint64_t size) const { return Record(bits_ | (size < 4 ? size << 7 : 0)); }
  void drop(uint32_t bytes) { bits_ &= ~uint64_t{bytes}; }
  void mark_observed() {
    assert(is_write() && strength() != Strength::weak && !is_spread());
    bits_ |= uint64_t{observed} << 7;
  }

  // Merges in one lane's access to other bytes of the word. Returns false if one record cannot stand for
  // both.
  bool absorb(Record other) {
    assert(other.bytes() != 0 && (bytes() & other.bytes()) == 0);
    constexpr uint64_t kFree = 15 | uint64_t{3} << 7 | uint64_t{31} << kLaneShift;
    if (((bits_ ^ other.bits_) & ~kFree) != 0 || strength() != Strength::weak) return false;
    if (((bits_ ^ other.bits_) & ~kByteBits) == 0) {
      bits_ |= other.bytes();
      return true;
    }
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

// Packs an epoch's warp, block and time into 36 bits, in that order from the lowest. The fewer warps a launch
// has, the more bits are left for the time.
class EpochPacking {
 public:
  EpochPacking(uint64_t first_block, uint64_t blocks, uint32_t warps_per_block)
      : first_block_(first_block),
        warp_bits_(std::bit_width(warps_per_block - 1)),
        block_bits_(std::min<int>(std::bit_width(blocks - 1), 32 - warp_bits_)),
        latest_(static_cast<uint32_t>(
            std::min<uint64_t>(UINT32_MAX, (uint64_t{1} << (36 - warp_bits_ - block_bits_)) - 1))),
        unit_of_time_(uint64_t{1} << (warp_bits_ + block_bits_)),
        warp_mask_(((uint64_t{1} << (warp_bits_ + block_bits_)) - 1) << Record::kEpochShift),
        block_mask_(((uint64_t{1} << block_bits_) - 1) << (warp_bits_ + Record::kEpochShift)) {}

  // A time past the latest is recorded as time 0, which can hide a race but never invent one.
  uint64_t pack(uint64_t packed_block, uint32_t warp, uint32_t time) const {
    assert(warp >> warp_bits_ == 0);
    return (time <= latest_ ? time : 0) * unit_of_time_ | packed_block | warp;
  }
  uint64_t pack_block(uint64_t block) const {
    assert(block >= first_block_);
    return ((block - first_block_) & ((uint64_t{1} << block_bits_) - 1)) << warp_bits_;
  }

  Epoch epoch_of(Record record, uint32_t byte) const {
    const uint64_t packed = record.packed_epoch();
    const uint64_t block = first_block_ + (packed >> warp_bits_ & ((uint64_t{1} << block_bits_) - 1));
    return {block * 32 + (packed & ((1U << warp_bits_) - 1)), record.lane_at(byte),
            static_cast<uint32_t>(packed >> (warp_bits_ + block_bits_))};
  }

  // What a record's bits gain when its time advances by this much.
  uint64_t bits_of_time(uint32_t time) const { return time * unit_of_time_ << Record::kEpochShift; }

  // These select the bits of a record that identify its warp in the grid, and those that identify its block.
  uint64_t warp_mask() const { return warp_mask_; }
  uint64_t block_mask() const { return block_mask_; }
  // The time is in a record's top bits, so records that are earlier than `time` are those at or below this
  // number. For time 0 it is a vacant record.
  uint64_t last_before(uint32_t time) const {
    if (time == 0) return 0;
    return time > latest_ ? UINT64_MAX : (time * unit_of_time_ << Record::kEpochShift) - 1;
  }

  // Returns 0 for records of one warp, 1 for different warps of one block, and 2 for different blocks.
  int distance(Record first, Record second) const {
    const uint64_t difference = first.bits() ^ second.bits();
    return (difference & warp_mask_) == 0 ? 0 : (difference & block_mask_) == 0 ? 1 : 2;
  }

 private:
  uint64_t first_block_;
  int warp_bits_;
  int block_bits_;
  uint32_t latest_;
  uint64_t unit_of_time_;
  uint64_t warp_mask_;
  uint64_t block_mask_;
};

}  // namespace warpcheck::detect
