// Names the instructions that make a NaN or an infinity from finite operands.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

class Nonfinite final : public machine::Observer {
 public:
  explicit Nonfinite(Reporter& reporter) : reporter_(reporter) {}

  bool watches_floats() const override { return true; }
  void on_nonfinite(const Place& place, double result, std::span<const double> operands) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
