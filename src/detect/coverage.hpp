#pragma once

#include <span>

#include "machine/kernel.hpp"
#include "report/coverage.hpp"

namespace warpcheck::detect {

// Works out the coverage of every function in the modules, from the counters of the programs built from them.
// Code in CUDA's and the system's headers is credited to the line that called it.
report::Coverage coverage_of(std::span<const std::shared_ptr<ptx::Module>> modules,
                             std::span<const machine::Program* const> programs);

}  // namespace warpcheck::detect
