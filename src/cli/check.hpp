#pragma once

#include "cli/options.hpp"

namespace warpcheck::cli {

// Runs the program on the CPU device, reports, and returns the exit status.
int check(const Options& options);

}  // namespace warpcheck::cli
