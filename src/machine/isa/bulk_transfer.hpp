// What all bulk copies and reductions have in common: they read their source a unit at a time, and then send
// the units to global memory or to blocks of the cluster. Everything here is for the warp's one active lane.
#pragma once

#include "machine/bulk_stores.hpp"
#include "machine/isa/mbarrier.hpp"
#include "machine/isa/reduction.hpp"

namespace warpcheck::machine::isa {

// A stretch of shared memory.
struct SharedTile {
  uint64_t address = 0;
  uint32_t size = 0;
};

class BulkTransfer {
 public:
  BulkTransfer(const Op& op, Warp& warp, Reduction reduction) : op_(op), warp_(warp), reduction_(reduction) {}

  // Reads the unit's `size` bytes. Returns false if the address is bad, which has been reported.
  bool fetch(Space space, uint64_t address, BulkUnit& unit, const Completion* completion = nullptr) const;

  // The units' targets lie in the tile. With a mask, they go to each block that has a bit in it, and so does
  // the signal. The mbarrier is told of `bytes`, even if a fault has left fewer units.
  void send_to_shared(std::span<const BulkUnit> units, SharedTile tile, uint64_t barrier, uint32_t bytes,
                      std::optional<uint32_t> mask) const;
  void send_to_global(std::span<const BulkUnit> units, SharedTile source) const;

 private:
  bool put(Space space, uint64_t address, const BulkUnit& unit, const Completion* completion) const;
  void send_to_block(std::span<const BulkUnit> units, SharedTile tile, uint64_t moved_by, uint64_t barrier,
                     uint32_t bytes) const;

  const Op& op_;
  Warp& warp_;
  Reduction reduction_;
};

// Reports the op's undefined inputs, and calls `transfer` with each lane active alone. Some code has a
// whole warp make one store. That has the effect of one, so with `is_plain_store` the repeats are left out.
template <class Transfer>
const Op* for_each_sender(const Op* op, Warp& warp, bool is_plain_store, Transfer transfer) {
  for (size_t index = 0; warp.frame().shadow.any() && index < op->site->operands.size(); ++index)
    require_defined(*op, warp, op->site->operands[index], Use::address);
  const int first = first_lane(warp.active());
  for (const int lane : EachLane(warp.active())) {
    const auto is_as_first = [&](const Value& value) {
      return warp.bits_of(value, lane) == warp.bits_of(value, first);
    };
    if (is_plain_store && lane != first && std::ranges::all_of(op->site->operands, is_as_first)) continue;
    const Warp::View view(warp, warp.frame(), lane_bit(lane));
    transfer([&](size_t operand) { return warp.bits_of(op->site->operands[operand], lane); });
  }
  return op + 1;
}

// Notes what a kernel that has the instruction being lowered is able to do.
void note_bulk_abilities(Lowering& l, bool reads_shared, bool writes_shared);

}  // namespace warpcheck::machine::isa
