#pragma once

#include <span>

#include "report/finding.hpp"

namespace warpcheck::report {

// One page that needs no other file and no script.
std::string render_html(std::span<const Finding> findings, std::string_view summary);

}  // namespace warpcheck::report
