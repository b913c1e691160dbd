// Carries out the waits of streams for values in memory. Whom a wait follows is known only when it ends, so
// the clocks of the operations behind it are then brought up to date.
#pragma once

#include <set>

#include "detect/checker.hpp"
#include "device/execution/operation.hpp"

namespace warpcheck::device {

class ValueWaits {
 public:
  ValueWaits(machine::Memory& memory, detect::Checker& checker) : memory_(memory), checker_(checker) {}

  void note_started(const Operation& kernel) { running_.insert(&kernel); }
  void note_ended(const Operation& operation);

  // Returns whether the wait is over. So is one on memory that has gone, which is reported.
  bool try_to_end(Operation& wait);
  void report_deadlock(const Operation& wait);

 private:
  struct Signal {
    uint64_t value;
    detect::StreamPosition position;
  };

  std::optional<uint64_t> value_for(const Operation& wait);
  std::vector<detect::StreamPosition> writers_for(const WaitWork& wait, uint64_t value);

  machine::Memory& memory_;
  detect::Checker& checker_;
  std::set<const Operation*> running_;
  std::map<uint64_t, std::deque<Signal>> signals_;  // The latest at each address.
};

}  // namespace warpcheck::device
