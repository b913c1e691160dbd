// Explains what ends a launch: assertions, traps, hangs and what the device cannot run.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class Failures final : public machine::Observer {
 public:
  explicit Failures(Reporter& reporter) : reporter_(reporter) {}

  // For a launch whose time ran out between two blocks, when it had no thread to name.
  void report_timeout(const Launch& launch, uint64_t blocks_started);

  void on_assertion(const Place& place, const machine::FailedAssertion& assertion) override;
  void on_failure(const Place& place, machine::Failure failure) override;
  void on_hang(std::span<const machine::Block* const> blocks, machine::Failure failure) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
