// The root of what --gpu keeps in a process.
#pragma once

#include <mutex>

#include "gpu/catalog.hpp"
#include "gpu/graphs.hpp"
#include "gpu/harvest.hpp"
#include "gpu/quarantine.hpp"
#include "report/gpu_notes.hpp"
#include "report/settings.hpp"

namespace warpcheck::gpu {

// The source of a stack, without the runtime's own functions, through which every call to the driver comes.
report::Stack stack_of_program(std::span<void* const> addresses);

// Never destroyed, since programs call CUDA from their own static destructors.
struct Process {
  // It is never held across a call that may wait for the GPU.
  using Lock = std::unique_lock<std::recursive_mutex>;

  static Process& instance();
  Lock lock() { return Lock(mutex); }

  // From the first launch on, a process that does not end in good order leaves the run incomplete.
  void enrol();
  void count_unchecked(const Kernel& kernel, const std::string& obstacle);
  // Waits until all work has ended in one context, or in all, and reports what it found. These take the lock.
  void drain(uint64_t context = 0);
  void finish();

  std::recursive_mutex mutex;
  report::JournalWriter& journal;
  const report::Settings settings;
  detect::Reporter reporter;
  Memory memory;
  Quarantine quarantine;
  Catalog catalog{memory};
  Graphs graphs;
  LaunchNotes notes;
  Harvest harvest{*this};
  uint64_t launches_past_patterns = 0;

 private:
  struct Unchecked {
    report::UncheckedKernel unwritten;
    uint64_t written = 0;
  };

  explicit Process(const char* folder);
  void after_fork();

  pid_t enrolled_ = 0;
  std::map<const Kernel*, Unchecked> unchecked_;
};

}  // namespace warpcheck::gpu
