// A kernel as it is loaded on the current device, with its limits.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

struct LoadedKernel {
  // Lowers the kernel if this is its first use. One that has no PTX is refused.
  LoadedKernel(Call& call, KernelSymbol& symbol);

  uint64_t most_threads() const;
  int64_t most_dynamic_shared() const;
  void set_most_dynamic_shared(int bytes) const;

  int blocks_per_multiprocessor(int threads, size_t dynamic_shared) const;
  // The most that each block can have while this many fit on a multiprocessor.
  size_t dynamic_shared_for(int blocks, int threads) const;

  const Card& card;
  machine::Kernel& code;
  KernelSettings& settings;
};

}  // namespace warpcheck::device
