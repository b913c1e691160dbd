// Turns runs of the commonest arithmetic ops into x86 code with AVX2, which saves the jumps from handler to
// handler and keeps results in the processor's registers. Every other op keeps its handler.
#pragma once

#include "machine/code.hpp"

namespace warpcheck::machine::native {

// The code must not be running. It is left as it is where the processor or the system allows no native code.
void translate(Code& code);

}  // namespace warpcheck::machine::native
