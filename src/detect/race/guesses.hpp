// Spots the reads that Exemption::guess_before_swap covers: those of a word that the warp goes on to compare
// and swap. The place of such a read is marked, since a thread that likes what it reads may skip the swap.
#pragma once

#include "detect/race/places.hpp"

namespace warpcheck::detect {

// Watches one block at a time, of a kernel that compares and swaps.
class Guesses {
 public:
  Guesses(Places& places, uint32_t warps) : places_(places), reads_(warps) {}

  void on_start();
  // Must see every access.
  void note_access(const machine::Access& access, uint32_t place);

  // The bit, among a load's words, of the word at this offset in its region.
  static uint32_t word_bit(uint64_t offset, uint32_t load_size) { return 1U << offset % load_size / 4; }

 private:
  // The latest read by one op.
  struct Read {
    const machine::Op* op = nullptr;
    const machine::Region* region = nullptr;
    uint32_t place = 0;
    uint32_t size = 0;
    Lanes lanes = 0;
    machine::PerLane<uint32_t> offsets;
  };
  struct Reads {
    uint32_t in_use = 0;  // A bit for each of `by_op`.
    std::array<Read, 32> by_op;
  };

  static uint32_t swapped_words(const Read& read, const machine::Access& swap);

  Places& places_;
  std::vector<Reads> reads_;  // By warp.
};

}  // namespace warpcheck::detect
