#pragma once

#include "machine/code.hpp"
#include "ptx/analysis/def_use.hpp"

namespace warpcheck::machine {

// Until slots are assigned, a register's slot is twice its number.
constexpr Slot register_slot(uint32_t number) { return number * 2; }

// For code built with -G. It spares reading the debug information, which only a report needs.
bool may_hold_variable(uint32_t number, const ptx::Body& body, const ptx::DefUse& def_use);

// Gives each register a place in the frame. Registers that are never live at once share one, which keeps
// a warp's frame in the processor's nearest cache.
void assign_slots(Code& code, const std::vector<Width>& registers);

}  // namespace warpcheck::machine
