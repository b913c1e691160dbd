#pragma once

#include "machine/code.hpp"

namespace warpcheck::machine {

// Finds the barriers of a whole block from which a thread cannot reach a write to shared memory before the
// next such barrier, and sets their ops' immediates. Between the two barriers of a tiled kernel's loop, reads
// then need no race check.
void mark_reading_stretches(Code& code);

}  // namespace warpcheck::machine
