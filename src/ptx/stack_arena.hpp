#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// Gives a function that uses alloca, stacksave or stackrestore a local variable to allocate from, the arena,
// and a register that counts the bytes in use. These become the last two operands of each such instruction.
void add_stack_arena(Body& body);

}  // namespace warpcheck::ptx
