#pragma once

#include "cudart/call.hpp"

namespace warpcheck::cudart {

struct LaunchRequest {
  const void* function = nullptr;
  dim3 grid;
  dim3 block;
  void** arguments = nullptr;
  size_t dynamic_shared_size = 0;
  bool is_cooperative = false;
};

// Copies the arguments. A launch that a GPU would turn down is reported.
KernelWork checked_launch(Call& call, const LaunchRequest& request);

}  // namespace warpcheck::cudart
