// Reports uses of bulk copies, mbarriers, clusters and wgmma for which PTX defines no behaviour.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class Misuses final : public machine::Observer {
 public:
  explicit Misuses(Reporter& reporter) : reporter_(reporter) {}

  void on_misuse(const Place& place, machine::Misuse misuse, uint32_t number) override;
  void on_register_hazard(const Place& place, machine::RegisterHazard hazard,
                          const machine::Site* product) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
