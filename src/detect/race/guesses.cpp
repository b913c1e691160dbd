#include "detect/race/guesses.hpp"

namespace warpcheck::detect {

void Guesses::on_start() {
  for (Reads& reads : reads_) reads.in_use = 0;
}

void Guesses::note_access(const machine::Access& access, uint32_t place) {
  Reads& reads = reads_[access.warp.index()];
  if (access.mode.action == machine::Action::read) {
    // Each op has a slot, so that a loop of other reads does not push out a guess.
    const auto is_own = [&](int slot) {
      return reads.by_op[slot].op == &access.op && reads.by_op[slot].place == place;
    };
    int slot = static_cast<int>(hash_of_pointer(&access.op) / sizeof(machine::Op) % reads.by_op.size());
    for (int tries = 0; tries < 3 && machine::has_lane(reads.in_use, slot) && !is_own(slot); ++tries)
      slot = (slot + 1) % 32;
    reads.in_use |= 1U << slot;
    Read& read = reads.by_op[slot];
    read.op = &access.op;
    read.region = access.region;
    read.place = place;
    read.size = access.mode.size;
    read.lanes = access.lanes;
    for (int lane = 0; lane < machine::kWarpSize; ++lane) read.offsets[lane] = access.offsets[lane];
  } else if (access.mode.effect == machine::Effect::compares) {
    for (const int slot : machine::EachLane(reads.in_use)) {
      const Read& read = reads.by_op[slot];
      const uint32_t words = read.region == access.region ? swapped_words(read, access) : 0;
      if (words == 0) continue;
      places_.mark_as_guess(read.place, words);
      if (read.size <= access.mode.size) reads.in_use &= ~(1U << slot);
    }
  }
}

// A lane usually swaps what it read itself, but a warp may also choose one lane to swap what another read.
uint32_t Guesses::swapped_words(const Read& read, const machine::Access& swap) {
  uint32_t words = 0;
  for (const int lane : machine::EachLane(read.lanes)) {
    const int swapper = machine::has_lane(swap.lanes, lane) ? lane : machine::first_lane(swap.lanes);
    const auto offset = static_cast<uint32_t>(swap.offsets[swapper]);
    if ((offset ^ read.offsets[lane]) >= std::max<uint32_t>({read.size, swap.mode.size})) continue;
    for (uint32_t byte = 0; byte < swap.mode.size; byte += 4) words |= word_bit(offset + byte, read.size);
  }
  return words;
}

}  // namespace warpcheck::detect
