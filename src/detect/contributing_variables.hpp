#pragma once

#include "machine/observer.hpp"
#include "report/finding.hpp"

namespace warpcheck::detect {

// Adds the variables that went into the place's address, or into the condition that led to it, with their
// values in its first lane. That needs -G; without it, says so where it would have helped.
void add_contributing_variables(report::Finding& finding, const machine::Place& place);

}  // namespace warpcheck::detect
