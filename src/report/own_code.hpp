// Tells the user's own code from what it depends on, by where a file lies, so that reports can lead with it.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// The place that a report leads with.
struct Lead {
  const Stack* stack = nullptr;  // The finding's own, or else that of its launch.
  size_t depth = 0;
};

// The innermost of the frames that are most surely the user's. The stack must not be empty.
size_t own_depth(const Stack& stack);
Lead lead_of(const Finding& finding);
// Whether a frame is less surely the user's than another.
bool is_more_foreign(const Frame& frame, const Frame& other);

}  // namespace warpcheck::report
