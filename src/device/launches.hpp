#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

struct LaunchRequest {
  KernelSymbol* kernel = nullptr;
  machine::Dim3 grid;
  machine::Dim3 block;
  void** arguments = nullptr;
  size_t dynamic_shared_size = 0;
  bool is_cooperative = false;
  bool may_start_early = false;
  std::optional<std::span<const std::byte>> packed;  // All the arguments in one buffer, in place of the list.
  std::optional<machine::Dim3> cluster;
};

// Copies the arguments. A launch that a GPU would turn down is reported.
KernelWork checked_launch(Call& call, const LaunchRequest& request);
void launch(Call& call, const LaunchRequest& request, StreamHandle stream);

}  // namespace warpcheck::device
