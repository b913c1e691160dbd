#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// The text report, in colour and with each file:line a link.
std::string render_for_terminal(const Finding& finding);

}  // namespace warpcheck::report
