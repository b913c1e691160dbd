#pragma once

#include "machine/memory.hpp"
#include "machine/observer.hpp"
#include "machine/worker_pool.hpp"

namespace warpcheck::machine {

// What all launches of a process share, on every device. One launch advances at a time.
struct Machine {
  Machine(uint64_t memory_capacity, unsigned workers) : memory(memory_capacity), pool(workers) {}

  Memory memory;
  WorkerPool pool;
  std::vector<Observer*> observers;
  uint64_t seed = 0;                   // Of the schedule; 0 for the plain one.
  uint32_t accesses_before_habit = 8;  // Tests change it. With 0, ops get no habits.
  // In cycles, and nanoseconds alike. It moves only when it is read, so that a run can be replayed.
  std::atomic<uint64_t> clock = 0;
  // Take what kernels print, from any thread.
  std::function<void(std::string_view)> print;
  std::function<void(std::string_view)> print_error;
};

}  // namespace warpcheck::machine
