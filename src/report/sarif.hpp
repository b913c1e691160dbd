#pragma once

#include <span>

#include "report/finding.hpp"

namespace warpcheck::report {

// SARIF 2.1.0.
std::string render_sarif(std::span<const Finding> findings, std::string_view tool_version);

}  // namespace warpcheck::report
