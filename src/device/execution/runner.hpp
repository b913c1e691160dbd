// Carries out operations on the machine, and shows the detectors what each one touched.
#pragma once

#include "detect/checker.hpp"
#include "device/execution/timelines.hpp"
#include "device/execution/value_waits.hpp"
#include "device/per_device.hpp"

namespace warpcheck::device {

class HostWatch;

// Every method needs the process's lock.
class Runner {
 public:
  enum class Outcome : uint8_t {
    ended,
    paused,
    stalled,               // Its threads all wait for a write from outside.
    stalled_after_moving,  // The same, but it has changed something since it last stalled.
  };

  Runner(machine::Machine& machine, detect::Checker& checker, const report::Settings& settings,
         report::JournalWriter& journal, Timelines& timelines, HostWatch& host_watch)
      : machine_(machine),
        checker_(checker),
        settings_(settings),
        journal_(journal),
        timelines_(timelines),
        host_watch_(host_watch) {}

  // The journal counts launches from here to their end, so that the command knows of any that never ran.
  void expect(const Operation& operation);
  // Runs a transfer whole, or a kernel for about this long, with the lock released.
  Outcome advance(Lock& lock, Operation& operation, WallClock::duration slice);
  // Ends a kernel that cannot finish.
  void give_up(Operation& operation, machine::Failure failure);
  // Ends an operation that was carried out elsewhere, or is dropped.
  void retire(Operation& operation) { retire(operation, {}, nullptr); }

  bool has_kernels_in_flight() const { return kernels_in_flight_ != 0; }
  // What ended a launch on the device. The device's later operations are dropped.
  machine::Failure& failure_on(int device) { return failures_.at(device); }
  // Gives back freed memory, unless a kernel might be using it.
  void collect();

 private:
  void start_kernel(Operation& operation, KernelWork& work);
  Outcome advance_kernel(Lock& lock, Operation& operation, WallClock::duration slice);
  void check_early_start(Operation& operation);
  // Returns false if a grid that descends from it has been started in its place.
  bool end_kernel(Operation& operation);
  bool start_descendant(Operation& operation);
  void retire(Operation& operation, detect::Footprint footprint,
              std::shared_ptr<const detect::LaunchRecords> records);
  void count_instructions(const machine::Kernel& kernel);
  void mind_memory();

  machine::Machine& machine_;
  detect::Checker& checker_;
  const report::Settings& settings_;
  report::JournalWriter& journal_;
  Timelines& timelines_;
  HostWatch& host_watch_;
  ValueWaits waits_{machine_.memory, checker_};
  size_t kernels_in_flight_ = 0;
  PerDevice<machine::Failure> failures_{};
  std::unordered_map<const machine::Kernel*, uint64_t> instructions_counted_;
  WallClock::time_point memory_minded_at_ = WallClock::now();
};

}  // namespace warpcheck::device
