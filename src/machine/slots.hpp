#pragma once

#include "machine/code.hpp"

namespace warpcheck::machine {

// Until slots are assigned, a register's slot is twice its number.
constexpr Slot register_slot(uint32_t number) { return number * 2; }

// Gives each register a place in the frame. Registers that are never live at once share one, which keeps
// a warp's frame in the processor's nearest cache.
void assign_slots(Code& code, const std::vector<Width>& registers);

}  // namespace warpcheck::machine
