// What asynchronous copies need of barriers in shared memory.
#pragma once

#include "machine/isa/access_mode.hpp"
#include "machine/mbarriers.hpp"

namespace warpcheck::machine::isa {

// Computes an address in brackets into one 64-bit register. The address stays in the space that the
// instruction names for it.
Value emit_flat_address(Lowering& l, size_t operand);
Value emit_shared_address(Lowering& l, size_t operand, bool is_generic);

// An mbarrier, in any block of the cluster.
struct Mbarrier {
  uint64_t address;  // In the shared space, as the instruction gave it.
  Block& owner;
  uint32_t position;
  MbarrierState& state;
  Mbarriers::History& history;

  Completion current_phase() const { return {owner.linear_index(), position / 8, history.phases + 1}; }
};

// Reports the active lanes, and returns nothing, if the address is bad or the barrier has been invalidated.
std::optional<Mbarrier> find_mbarrier(const Op& op, Warp& warp, uint64_t address);
// Tells the barrier that the one active lane's bytes have arrived.
void complete_transaction(const Op& op, Warp& warp, const Mbarrier& barrier, uint32_t bytes);

}  // namespace warpcheck::machine::isa
