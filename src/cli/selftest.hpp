// `warpcheck selftest`: finds the devices, and has each tested in a process of its own.
#pragma once

#include "cli/options.hpp"

namespace warpcheck::cli {

// Returns the exit status.
int run_selftest(const SelftestOptions& options, report::Settings settings);

}  // namespace warpcheck::cli
