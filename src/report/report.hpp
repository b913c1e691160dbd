#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// A kernel that ran on a GPU as it was.
struct UncheckedKernel {
  std::string name;
  std::string reason;  // A clause.
  uint64_t launches = 0;
};

// A run on a GPU checks memory, and does any other checks on samples of blocks.
struct GpuRun {
  uint64_t unchecked_launches() const {
    uint64_t launches = 0;
    for (const UncheckedKernel& kernel : unchecked) launches += kernel.launches;
    return launches;
  }

  std::vector<std::string> sampled_checks;
  uint64_t sampled_blocks = 0;
  uint64_t dropped_blocks = 0;  // They were chosen, and could not be run to their end.
  std::vector<UncheckedKernel> unchecked;
};

// The outcome of one run, or of several merged.
struct Report {
  std::vector<Finding> findings;
  uint64_t launches = 0;
  uint64_t unselected_launches = 0;  // Of those, the ones that the filters left unchecked.
  uint64_t excused_races = 0;        // Those that were found, and accepted on purpose.
  // Each is one way in which the run was cut short or refused, as a clause.
  std::vector<std::string> gaps;
  std::optional<GpuRun> gpu;

  bool is_complete() const { return gaps.empty(); }
  uint64_t checked_launches() const {
    return launches - std::min(launches, unselected_launches + (gpu ? gpu->unchecked_launches() : 0));
  }
};

// The gap of a report that has an `unsupported` finding.
inline constexpr const char* kRefusalGap = "something was refused";

}  // namespace warpcheck::report
