#pragma once

#include <list>
#include <mutex>

#include "detect/race/stream_clock.hpp"
#include "device/work.hpp"

namespace warpcheck::device {

using Lock = std::unique_lock<std::mutex>;
using WallClock = machine::Launch::Clock;

class Family;
struct Operation;
using OperationPtr = std::shared_ptr<Operation>;

// One run of some work, from when the host issues it.
struct Operation {
  Work work;
  int device = 0;
  int priority = 0;    // Lower numbers go first.
  std::string stream;  // Its name.
  OperationPtr
      ahead;  // For a kernel that may start early: what it may overlap, unless the host has seen that end.
  std::optional<WallClock::time_point> ended_at;

  // Kept by Timelines.
  detect::StreamPosition position;
  std::list<detect::StreamClock>::iterator among_unfinished;

  // Kept by HostWatch: the host's accesses up to this host time happen before it.
  uint64_t host_time = 0;

  // Kept by OperationQueue.
  size_t awaited = 0;
  std::vector<OperationPtr> successors;

  // Kept by Runner.
  std::unique_ptr<machine::Launch> launch;
  // Set once a grid that launched others has ended. `launch` is then one of those.
  std::shared_ptr<Family> family;
  bool has_polled = false;  // For a wait.
  uint64_t workspace = 0;
  WallClock::duration time_run{};
  // Once a kernel has ended: itself, and the earlier kernels that may still run when it lets the next one
  // start.
  std::vector<detect::StreamEpoch> overlappable;
};

}  // namespace warpcheck::device
