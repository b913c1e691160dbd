// Checks one lane's access to one word against the word's records, and then records it.
#pragma once

#include "detect/race/lines.hpp"

namespace warpcheck::detect {

// An earlier access that conflicts with the one being checked, and does not happen before it.
struct Conflict {
  Record earlier;
  Epoch epoch;           // Of the earlier access.
  int lane;              // Of the access being checked.
  uint32_t bytes;        // A bit for each byte of the word that both touch.
  uint64_t word_offset;  // In the region.
  // The two are atomic with each other. Only a volatile store looks for such conflicts, with other writes.
  bool are_atomic = false;
};

class WordCheck {
 public:
  // Peers are records of one kind, such as plain reads, that are not ordered with each other. If threads only
  // synchronise as whole blocks and warps, the two peers that are furthest apart reveal every race. Other
  // kernels keep more, and spill the plain reads that they have no room for.
  static constexpr size_t kFewPeers = 2;
  static constexpr size_t kManyPeers = 8;

  WordCheck(const HappensBefore& order, const EpochPacking& packing, PlaneSource& planes, uint32_t warp,
            size_t most_peers, bool observes, bool is_volatile_store)
      : order_(order),
        packing_(packing),
        planes_(planes),
        warp_(warp),
        most_peers_(most_peers),
        observes_(observes),
        is_volatile_store_(is_volatile_store) {}

  // Appends every conflict. `word` counts from the start of the line, and `word_offset` is only copied to
  // those.
  void operator()(ShadowLine& line, uint32_t word, Record access, uint64_t word_offset,
                  std::vector<Conflict>& conflicts) const;
  // The quick way for a plain access under a lock. It is done if the word has at most a write and then a
  // read, which are plain, have the access's bytes, and happen before it.
  bool check_hand_over(ShadowLine& line, uint32_t word, Record access) const;

 private:
  uint32_t ordered_bytes(Record earlier, uint32_t bytes, Record access) const;
  bool are_atomic(Record earlier, Record access) const;
  bool replaces(Record access, Record earlier) const;
  bool was_observed(const ShadowLine& line, uint32_t word, const Record& write, Record access,
                    bool follows_strong) const;
  Record* peer_to_drop(std::span<Record* const> peers, Record access) const;
  void check_spilled_reads(ShadowLine& line, uint32_t word, Record write, uint64_t word_offset,
                           std::vector<Conflict>& conflicts) const;
  void keep(ShadowLine& line, uint32_t word, Record access) const;

  const HappensBefore& order_;
  const EpochPacking& packing_;
  PlaneSource& planes_;
  uint32_t warp_;
  size_t most_peers_;
  bool observes_;  // The access is strong, and the program uses what it reads.
  bool is_volatile_store_;
};

}  // namespace warpcheck::detect
