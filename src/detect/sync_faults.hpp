// Threads of a block that meet at different barriers, and lanes whose masks do not fit together.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class SyncFaults final : public machine::Observer {
 public:
  explicit SyncFaults(Reporter& reporter) : reporter_(reporter) {}

  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;
  void on_mask_fault(const Place& place, machine::MaskFault fault, Lanes mask, Lanes culprits) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
