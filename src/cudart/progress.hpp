#pragma once

#include "machine/launch.hpp"

namespace warpcheck::cudart {

// Keeps the command told of a launch that is taking long, if it has a terminal to show that on.
void show_progress(const machine::Launch& launch, std::chrono::duration<double> time_run, bool has_ended);

}  // namespace warpcheck::cudart
