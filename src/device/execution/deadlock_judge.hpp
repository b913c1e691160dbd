// Decides when kernels that have all stalled are deadlocked. That is certain once every thread of the program
// is itself waiting for the device, since nobody is then left to write what they wait for.
#pragma once

#include "device/execution/operation.hpp"

namespace warpcheck::device {

class DeadlockJudge {
 public:
  struct Situation {
    unsigned waiting_threads = 0;  // Of the program, that are blocked until some operation ends.
    bool has_callbacks = false;    // A host function is running, or about to.
  };

  explicit DeadlockJudge(double timeout_seconds) : timeout_(timeout_seconds) {}

  // Something has happened that may let a stalled kernel go on.
  void note_change() { stalled_since_.reset(); }
  // To be asked each time that everything has stalled again.
  bool finds_deadlock(Situation situation);

 private:
  const std::chrono::duration<double> timeout_;
  std::optional<WallClock::time_point> stalled_since_;
};

}  // namespace warpcheck::device
