#pragma once

#include "report/report.hpp"

namespace warpcheck::report {

// One page that needs no other file and no script.
std::string render_html(const Report& report, std::string_view summary);

}  // namespace warpcheck::report
