// What asynchronous copies need of barriers in shared memory.
#pragma once

#include "machine/isa/access_mode.hpp"

namespace warpcheck::machine::isa {

// Computes an address in brackets into one 64-bit register. The address stays in the space that the
// instruction names for it.
Value emit_flat_address(Lowering& l, size_t operand);
Value emit_shared_address(Lowering& l, size_t operand, bool is_generic);

// Tells the barrier that each active lane's bytes have arrived.
void emit_complete_transaction(Lowering& l, Value barrier, Value bytes);

}  // namespace warpcheck::machine::isa
