// How much of many findings is shown.
#pragma once

#include <warpcheck/findings.hpp>

namespace warpcheck::library {

size_t detail_limit();

// The reports that are shown, with a blank line between them.
std::string joined_reports(const std::vector<finding>& findings);

}  // namespace warpcheck::library
