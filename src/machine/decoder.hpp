#pragma once

#include "machine/kernel.hpp"

namespace warpcheck::machine {

// Turns the code's function into ops. An instruction that is invalid or unsupported becomes an op that
// says so if it is ever reached, and so does a called function that cannot be parsed.
void decode(Kernel& kernel, Code& code);

}  // namespace warpcheck::machine
