#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// The outcome of one run, or of several merged.
struct Report {
  std::vector<Finding> findings;
  uint64_t launches = 0;
  uint64_t unselected_launches = 0;  // Of those, the ones that the filters left unchecked.
  uint64_t excused_races = 0;        // Those that were found, and accepted on purpose.
  // Each is one way in which the run was cut short or refused, as a clause.
  std::vector<std::string> gaps;

  bool is_complete() const { return gaps.empty(); }
  uint64_t checked_launches() const { return launches - unselected_launches; }
};

// The gap of a report that has an `unsupported` finding.
inline constexpr const char* kRefusalGap = "something was refused";

}  // namespace warpcheck::report
