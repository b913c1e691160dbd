#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// One line that makes GitHub Actions show the finding beside its source.
std::string render_annotation(const Finding& finding);

}  // namespace warpcheck::report
