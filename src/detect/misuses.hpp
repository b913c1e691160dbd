// Reports uses of bulk copies and mbarriers for which PTX defines no behaviour.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class Misuses final : public machine::Observer {
 public:
  explicit Misuses(Reporter& reporter) : reporter_(reporter) {}

  void on_misuse(const Place& place, machine::Misuse misuse, uint32_t number) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
