#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

struct Explanation {
  std::string_view meaning;
  std::string_view remedy;
  std::string_view example;  // Lines to remove and add, as in a diff.
};

Explanation explanation_of(Kind kind);

}  // namespace warpcheck::report
