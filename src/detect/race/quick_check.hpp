// The commonest outcomes of a WordCheck, for a word with two records at most. There are no branches, so that
// a line's words go through vector registers together.
#pragma once

#include "detect/race/record.hpp"

namespace warpcheck::detect {

class QuickCheck {
 public:
  // All ones for yes, and zero for no.
  using Truth = uint64_t;

  struct Outcome {
    Truth is_done;     // If not, the records are unchanged and the word needs a WordCheck.
    Truth is_settled;  // Two such accesses are on record, from threads that nothing can order.
  };

  static bool suits(Record access) {
    return access.strength() == Strength::weak || access.strength() == Strength::device;
  }

  // `far_bits` are those in which the records of two threads differ if nothing can order them.
  QuickCheck(const Order& order, const Stamping& stamping, uint32_t warp, Record access, bool has_few_peers,
             bool observes, uint64_t far_bits)
      : block_bits_(stamping.block_mask()),
        warp_bits_(stamping.warp_mask()),
        far_bits_(far_bits),
        block_floor_(stamping.last_before(order.block_floor())),
        warp_floor_(stamping.last_before(order.floor_of(warp))),
        writes_(truth(access.is_write())),
        commutes_(truth(!access.is_write() || access.strength() == Strength::device)),
        observes_(truth(observes)),
        has_few_peers_(truth(has_few_peers)) {}

  Outcome operator()(Record& only, Record access) const {
    const Truth is_done = standing_of(only.bits(), access.bits()).gives_way;
    only = choose(is_done, access, only);
    return {is_done, 0};
  }

  Outcome operator()(Record& first, Record& second, Record access) const {
    const Standing one = standing_of(first.bits(), access.bits());
    const Standing two = standing_of(second.bits(), access.bits());
    const Truth takes_first = one.gives_way & (two.gives_way | two.stays);
    const Truth are_peers = one.is_peer & two.is_peer & has_few_peers_;
    const uint64_t to_access = first.bits() ^ access.bits();
    const uint64_t to_second = first.bits() ^ second.bits();
    const Truth is_further = (~is_zero(to_access & block_bits_) & is_zero(to_second & block_bits_)) |
                             (~is_zero(to_access & warp_bits_) & is_zero(to_second & warp_bits_));
    const Truth takes_second = (one.stays & two.gives_way) | (are_peers & is_further);
    first = choose(takes_first, access, first);
    second = choose(takes_second, access, choose(takes_first & two.gives_way, Record(0), second));
    return {takes_first | takes_second | are_peers,
            are_peers & ~is_zero((to_access | to_second) & far_bits_)};
  }

 private:
  struct Standing {
    Truth gives_way;  // It is vacant, or the access replaces it.
    Truth stays;      // It does not race with the access, and must be kept.
    Truth is_peer;    // It stays, and is of the access's kind.
  };

  static Truth truth(bool value) { return value ? ~Truth{0} : 0; }
  static Truth is_zero(uint64_t bits) { return truth(bits == 0); }
  static Record choose(Truth which, Record yes, Record no) {
    return Record((yes.bits() & which) | (no.bits() & ~which));
  }

  Standing standing_of(uint64_t earlier, uint64_t access) const {
    const uint64_t difference = earlier ^ access;
    const Truth wrote = ~is_zero(earlier & Record::kWriteBit);
    const Truth is_alike = is_zero(difference & Record::kShapeBits);
    const Truth is_ordered = (is_zero(difference & block_bits_) & truth(earlier <= block_floor_)) |
                             (is_zero(difference & warp_bits_) &
                              (truth(earlier <= warp_floor_) | is_zero(difference & Record::kLaneBits))) |
                             (observes_ & wrote);
    const Truth is_peer = is_alike & ~is_ordered & commutes_ & ~(wrote ^ writes_);
    return {is_zero(earlier & Record::kByteBits) | (is_alike & is_ordered & (writes_ | ~wrote)),
            is_peer | (is_alike & is_ordered & wrote & ~writes_ & ~observes_), is_peer};
  }

  uint64_t block_bits_;
  uint64_t warp_bits_;
  uint64_t far_bits_;
  uint64_t block_floor_;
  uint64_t warp_floor_;
  Truth writes_;
  Truth commutes_;  // It does not race with its own kind.
  Truth observes_;
  Truth has_few_peers_;
};

}  // namespace warpcheck::detect
