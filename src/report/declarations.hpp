// Reads names from the source, for programs whose debug information has only lines.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// The names of the parameters of the function that is defined at this frame's line. One that has no name
// gives an empty string. There are none if the declaration cannot be found there.
std::vector<std::string> parameter_names_at(const Frame& definition);

}  // namespace warpcheck::report
