// Threads that leave a loop with a barrier while others go round again. Barriers do not wait for threads that
// have exited, so that is harmless unless the two groups still share data.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class UnevenLoops final : public machine::Observer {
 public:
  explicit UnevenLoops(Reporter& reporter) : reporter_(reporter) {}

  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

 private:
  class Watch;

  Reporter& reporter_;
};

}  // namespace warpcheck::detect
