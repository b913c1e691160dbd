#pragma once

#include "machine/launch.hpp"

namespace warpcheck::device {

// Keeps the command told of a launch that is taking long.
void show_progress(const machine::Launch& launch, std::chrono::duration<double> time_run, bool has_ended);

}  // namespace warpcheck::device
