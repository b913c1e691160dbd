// Turns what a twin has written in a slot into a finding.
#pragma once

#include "detect/reporter.hpp"
#include "gpu/launch_notes.hpp"

namespace warpcheck::gpu {

struct Fault {
  const LoadedTwin& twin;
  const rewrite::Place& place;
  const LaunchNote* launch;  // Null if it has been forgotten.
  uint64_t value = 0;        // An address, or the offset that the place gives.
  uint64_t root = 0;         // A pointer that was loaded.
  uint64_t first_thread = 0;
  uint64_t last_thread = 0;
  uint64_t threads = 0;
};

report::Finding finding_of(const Fault& fault, const Memory& memory, const detect::Reporter& reporter);

machine::LaunchConfig config_of(const LaunchSize& size);
// Null if there are none.
std::shared_ptr<const report::LaunchLabels> parsed(const LabelText& labels);

}  // namespace warpcheck::gpu
