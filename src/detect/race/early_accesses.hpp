// A launch with programmatic stream serialisation may start while the kernel ahead of it is still running.
// This finds what its threads touch before they have waited for that kernel, for the stream check to compare.
#pragma once

#include "detect/race/footprint.hpp"

namespace warpcheck::detect {

class EarlyAccesses final : public machine::Observer {
 public:
  void on_launch_start(Launch& launch) override;
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

  // These two are for a launch that may start early, once it has ended.
  Footprint footprint_of(const Launch& launch) const;
  // Whether the next kernel cannot start until the one ahead of this launch has ended.
  bool holds_back_successor(const Launch& launch) const;

 private:
  class Watch;
  struct LaunchState;

  std::unordered_map<const machine::Kernel*, Places> places_;
};

}  // namespace warpcheck::detect
