// Explains the accesses and frees that the machine rejected.
#pragma once

#include "detect/target.hpp"

namespace warpcheck::detect {

struct BadAccess {
  machine::Action action;
  uint32_t size;
  uint32_t alignment;
  machine::Rejection reason;
  uint64_t address;
};

// Says what was wrong with the access, and which memory it was meant for.
void describe_bad_access(Finding& finding, const BadAccess& access, const Target& target,
                         const Reporter& reporter);

class MemoryFaults final : public machine::Observer {
 public:
  MemoryFaults(Reporter& reporter, Targets& targets) : reporter_(reporter), targets_(targets) {}

  void on_rejected_access(const machine::Access& access, const machine::RejectedAccess& rejected) override;
  void on_bad_free(const Place& place, uint64_t address) override;

 private:
  Reporter& reporter_;
  Targets& targets_;
};

}  // namespace warpcheck::detect
