#pragma once

#include "machine/launch.hpp"
#include "report/finding.hpp"

namespace warpcheck::detect {

// Adds the launch's arguments, with as much of their names and types as the program reveals.
void add_arguments(report::Finding& finding, const machine::Launch& launch);

// Empty if the source does not show it.
std::string parameter_name_in_source(const machine::Kernel& kernel, size_t index);

}  // namespace warpcheck::detect
