#pragma once

#include "report/report.hpp"

namespace warpcheck::report {

// SARIF 2.1.0. GitHub rejects a result that has no location, so one with no source line is placed at the
// start of `subject`, which is the file that was checked.
std::string render_sarif(const Report& report, std::string_view tool_version, const std::string& subject);

}  // namespace warpcheck::report
