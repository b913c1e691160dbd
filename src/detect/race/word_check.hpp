// Checks one lane's access to one word against the word's records, and then records it.
#pragma once

#include "detect/race/lines.hpp"

namespace warpcheck::detect {

struct Conflict {
  Record earlier;
  Moment moment;   // The earlier access's.
  uint32_t bytes;  // Of the word.
};

class WordCheck {
 public:
  // Threads that only meet as whole blocks and warps need two records of a kind, the furthest apart, to
  // show every race. Where they meet in other ways, more are kept.
  static constexpr size_t kFewPeers = 2;
  static constexpr size_t kManyPeers = 8;

  WordCheck(const Order& order, const Stamping& stamping, PlaneSource& planes, uint32_t warp,
            size_t most_peers, bool observes)
      : order_(order),
        stamping_(stamping),
        planes_(planes),
        warp_(warp),
        most_peers_(most_peers),
        observes_(observes) {}

  // Returns one of the accesses that it races with, if there are any; a read sooner than a write.
  std::optional<Conflict> operator()(Line& line, uint32_t word, Record access) const;

 private:
  uint32_t ordered_bytes(Record earlier, uint32_t bytes, uint32_t lane) const;
  bool are_atomic(Record earlier, Record access) const;
  bool replaces(Record access, Record earlier) const;
  bool was_observed(const Line& line, uint32_t word, const Record& write, Record access) const;
  Record* peer_to_drop(std::span<Record* const> peers, Record access) const;
  void keep(Line& line, uint32_t word, Record access) const;

  const Order& order_;
  const Stamping& stamping_;
  PlaneSource& planes_;
  uint32_t warp_;
  size_t most_peers_;
  bool observes_;  // The access is strong, and the program uses what it reads.
};

}  // namespace warpcheck::detect
