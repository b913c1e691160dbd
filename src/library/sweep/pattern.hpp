// What a sweep's failing cases have in common.
#pragma once

#include "library/sweep/cases.hpp"

namespace warpcheck::library {

struct Pattern {
  std::string condition;  // True of every failing case. Empty if there is none that a passing case lacks.
  size_t exceptions = 0;  // Passing cases that it is true of too.
};

Pattern find_pattern(const CaseSpace& space, const sweep_result& result);

// "n" in one dimension; otherwise "width", "height" or "depth".
std::string extent_name(const CaseSpace& space, size_t axis);

}  // namespace warpcheck::library
