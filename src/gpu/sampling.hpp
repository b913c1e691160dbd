// Runs a few blocks of a launch on the CPU device, with the checks that a GPU cannot do. They see the GPU's
// memory as it is before the launch, and nothing that they write goes back.
#pragma once

#include "gpu/launches.hpp"
#include "report/settings.hpp"

namespace warpcheck::gpu {

struct Sample {
  const Kernel& kernel;
  const LaunchRequest& request;
  std::span<const std::byte> arguments;
  std::vector<void*> stack;
  LabelText labels;
  uint64_t number = 0;  // Among the kernel's samples.
};

inline bool samples_blocks(const report::Settings& settings) {
  return settings.checks_races || settings.checks_sync || settings.checks_init;
}
bool wants_sample(const report::Settings& settings, const Kernel& kernel);

// It waits for the launch's stream, so the process's lock must not be held.
void run_sample(const Sample& sample);

}  // namespace warpcheck::gpu
