// A kernel as it is loaded on the current device, with its limits.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

// What a program can ask of a kernel.
struct KernelFacts {
  uint32_t registers = 0;
  uint64_t most_threads = 0;
  uint64_t static_shared_size = 0;
  uint64_t local_size = 0;
  uint64_t constant_size = 0;  // Of its module's variables.
  int64_t most_dynamic_shared = 0;
  int ptx_arch = 0;
  bool needs_cluster = false;
  std::array<uint32_t, 3> cluster{};
};

// These also serve a kernel that has no PTX, so that a program which never launches it can run.
KernelFacts facts_of(Call& call, KernelSymbol& symbol);
KernelSettings& settings_of(Call& call, KernelSymbol& symbol);
void set_most_dynamic_shared(Call& call, KernelSymbol& symbol, int bytes);

struct LoadedKernel {
  // Lowers the kernel if this is its first use. One that has no PTX is refused.
  LoadedKernel(Call& call, KernelSymbol& loaded);

  // For each thread. Empty if there is neither machine code for the card nor a ptxas that can make it.
  std::optional<uint32_t> registers() const;
  // How many blocks of this size, up to `wanted`, a multiprocessor has registers for. This runs ptxas only if
  // the answer is in doubt.
  int blocks_with_registers(uint64_t threads, int wanted) const;

  // By the kernel's launch bounds.
  uint64_t most_threads() const;
  int64_t most_dynamic_shared() const;

  int blocks_per_multiprocessor(int threads, size_t dynamic_shared) const;
  // The size of block, up to a limit, that puts the most threads on a multiprocessor, and how many blocks
  // that is. The function gives the dynamic shared memory for a size.
  std::pair<int, int> fullest_block(int most, const std::function<size_t(int)>& dynamic_shared) const;
  // The most that each block can have while this many fit on a multiprocessor.
  size_t dynamic_shared_for(int blocks, int threads) const;

  const Card& card;
  machine::Kernel& code;
  KernelSettings& settings;
  KernelSymbol& symbol;
};

}  // namespace warpcheck::device
