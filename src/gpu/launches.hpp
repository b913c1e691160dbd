// Starts a launch, as the program's own kernel if that is proved safe, and otherwise as a twin.
#pragma once

#include <functional>

#include "gpu/launch_notes.hpp"

namespace warpcheck::gpu {

// The parts of a launch that a twin changes.
struct Callee {
  CUfunction function = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
};

struct LaunchRequest {
  Callee callee;
  LaunchSize size;
  CUstream stream = nullptr;
  // It is a node that the program builds, and does not run now. The graph is null if it is not known.
  bool is_node = false;
  const void* graph = nullptr;
  std::array<uint32_t, 3> cluster{1, 1, 1};
  const char* obstacle = nullptr;  // Why this launch cannot be checked, if it cannot.
};

// `start` makes the program's own call with that callee.
CUresult launch(const LaunchRequest& request, const std::function<CUresult(const Callee&)>& start);

// For this thread's launches, until it is called with null.
void label_launches(LabelText labels);
// For this thread's latest launch of a twin, once it has been issued.
void label_latest_launch(LabelText labels);

}  // namespace warpcheck::gpu
