#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// Finds each weak load whose value, with all that is computed from it, is thrown away by a `selp` or a branch
// unless some predicate holds. That *condition of use* becomes the load's last operand. If the code works it
// out only after the load, copies of those instructions are put before it.
void add_conditions_of_use(Body& body);
bool has_condition_of_use(const Instruction& load, const Body& body);

}  // namespace warpcheck::ptx
