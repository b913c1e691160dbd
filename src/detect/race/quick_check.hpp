// The fast path of WordCheck. It handles the commonest race-free outcomes, for a word with at most two
// records. It has no branches, so that the compiler can check a line's words together in vector registers.
#pragma once

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

class QuickCheck {
 public:
  // All ones for yes, and zero for no.
  using Mask = uint64_t;

  struct Outcome {
    Mask is_done;     // If not, the records are unchanged and the word needs a WordCheck.
    Mask is_settled;  // The word has two peers of this kind, from threads that nothing can order.
  };

  static bool suits(Record access) {
    return access.strength() == Strength::weak || access.strength() == Strength::device;
  }

  // `unordered_bits` are those in which the records of two threads differ if nothing can order them.
  QuickCheck(const HappensBefore& order, const EpochPacking& packing, const WarpAccess& access,
             bool has_few_peers, uint64_t unordered_bits)
      : block_bits_(packing.block_mask()),
        warp_bits_(packing.warp_mask()),
        unordered_bits_(unordered_bits),
        block_floor_(packing.last_before(order.floors_of(access.warp).block)),
        warp_floor_(packing.last_before(order.floors_of(access.warp).warp)),
        writes_(mask_of(access.record.is_write())),
        commutes_(mask_of(!access.record.is_write() ||
                          (access.record.strength() == Strength::device && !access.is_volatile_store))),
        observes_(mask_of(access.observes)),
        has_few_peers_(mask_of(has_few_peers)) {}

  // A few of the cases in which a write replaces a record. For one word, branches find them sooner.
  bool plainly_replaces(Record access, Record earlier) const {
    const uint64_t difference = access.bits() ^ earlier.bits();
    return writes_ != 0 && (difference & (Record::kShapeBits | Record::kWriteBit)) == 0 &&
           (observes_ != 0 || (difference & (warp_bits_ | Record::kLaneBits)) == 0);
  }

  Outcome operator()(Record& only, Record access) const {
    const Mask is_done = relation_of(only.bits(), access.bits()).is_replaceable;
    only = choose(is_done, access, only);
    return {is_done, 0};
  }

  // For a strong read. It is done if the word's only record is a strong write, which it then has seen.
  static Mask observe(Record& first, Record& second, Record read) {
    constexpr uint64_t kSpreadBits = uint64_t{Record::observed} << 7;
    const Mask is_done = is_zero((first.bits() ^ read.bits() ^ Record::kWriteBit) &
                                 ((Record::kShapeBits | Record::kWriteBit) & ~kSpreadBits)) &
                         is_zero(second.bits() & Record::kByteBits);
    first = Record(first.bits() | (is_done & kSpreadBits));
    second = choose(is_done, read, second);
    return is_done;
  }

  Outcome operator()(Record& first, Record& second, Record access) const {
    const Relation one = relation_of(first.bits(), access.bits());
    const Relation two = relation_of(second.bits(), access.bits());
    const Mask takes_first = one.is_replaceable & (two.is_replaceable | two.stays);
    const Mask are_peers = one.is_peer & two.is_peer & has_few_peers_;
    const uint64_t to_access = first.bits() ^ access.bits();
    const uint64_t to_second = first.bits() ^ second.bits();
    const Mask is_further = (~is_zero(to_access & block_bits_) & is_zero(to_second & block_bits_)) |
                            (~is_zero(to_access & warp_bits_) & is_zero(to_second & warp_bits_));
    const Mask takes_second = (one.stays & two.is_replaceable) | (are_peers & is_further);
    first = choose(takes_first, access, first);
    second = choose(takes_second, access, choose(takes_first & two.is_replaceable, Record(0), second));
    return {takes_first | takes_second | are_peers,
            are_peers & ~is_zero((to_access | to_second) & unordered_bits_)};
  }

 private:
  // How an earlier record stands to the access.
  struct Relation {
    Mask is_replaceable;  // The record is vacant, or the access replaces it.
    Mask stays;           // The record does not race with the access, but must be kept.
    Mask is_peer;         // The record stays, and is of the access's kind.
  };

  static Mask mask_of(bool value) { return value ? ~Mask{0} : 0; }
  static Mask is_zero(uint64_t bits) { return mask_of(bits == 0); }
  static Record choose(Mask which, Record yes, Record no) {
    return Record((yes.bits() & which) | (no.bits() & ~which));
  }

  Relation relation_of(uint64_t earlier, uint64_t access) const {
    const uint64_t difference = earlier ^ access;
    const Mask wrote = ~is_zero(earlier & Record::kWriteBit);
    const Mask is_alike = is_zero(difference & Record::kShapeBits);
    const Mask is_ordered = (is_zero(difference & block_bits_) & mask_of(earlier <= block_floor_)) |
                            (is_zero(difference & warp_bits_) &
                             (mask_of(earlier <= warp_floor_) | is_zero(difference & Record::kLaneBits))) |
                            (observes_ & wrote);
    const Mask is_peer = is_alike & ~is_ordered & commutes_ & ~(wrote ^ writes_);
    return {is_zero(earlier & Record::kByteBits) | (is_alike & is_ordered & (writes_ | ~wrote)),
            is_peer | (is_alike & is_ordered & wrote & ~writes_ & ~observes_), is_peer};
  }

  uint64_t block_bits_;
  uint64_t warp_bits_;
  uint64_t unordered_bits_;
  uint64_t block_floor_;
  uint64_t warp_floor_;
  Mask writes_;
  Mask commutes_;  // The access does not race with others of its kind.
  Mask observes_;
  Mask has_few_peers_;
};

}  // namespace warpcheck::detect
