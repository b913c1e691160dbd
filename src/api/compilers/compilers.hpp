// Compilers that a program runs. Where it asks one for machine code, it is given PTX with line information,
// which it then hands to the driver API like any other image.
#pragma once

#include "loader/redirection.hpp"

namespace warpcheck::compilers {

// Each does nothing unless the object holds that compiler, and has symbols for it. Machine code from a
// compiler that was not taken over is refused when it is launched.
void take_over_nvrtc(const loader::LoadedObject& object);
void take_over_nvjitlink(const loader::LoadedObject& object);

}  // namespace warpcheck::compilers
