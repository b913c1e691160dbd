// Reports tensor maps that are invalid, that reach beyond their memory, or that a kernel changed with no
// fence.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class TensorMapFaults final : public machine::Observer {
 public:
  TensorMapFaults(Reporter& reporter, bool checks_fences)
      : reporter_(reporter), checks_fences_(checks_fences) {}

  void on_launch_start(Launch& launch) override;
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;
  void on_tensor_fault(const Place& place, const machine::TensorFault& fault) override;

 private:
  struct Changes;
  class Watch;

  bool watches(const Launch& launch) const {
    return checks_fences_ && launch.kernel().abilities().uses_tensor_maps;
  }

  Reporter& reporter_;
  const bool checks_fences_;
};

}  // namespace warpcheck::detect
