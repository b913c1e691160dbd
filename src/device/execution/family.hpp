// Takes a grid's descendants in turn, for dynamic parallelism. Each runs after its parent has ended, and
// before its next sibling, which is one of the orders that CUDA allows. To the host they are all one
// operation.
#pragma once

#include "detect/checker.hpp"
#include "detect/race/family_races.hpp"

namespace warpcheck::device {

class Family {
 public:
  Family(machine::Machine& machine, detect::Checker& checker, bool is_strict);

  // Call this for the host's grid, and then for each that `start_next` gives.
  void note_ended(machine::Launch& launch);
  // Carries out copies on the way. Null when no grid is left.
  std::unique_ptr<machine::Launch> start_next();
  detect::Footprint take_footprint() { return races_ ? races_->take_footprint() : detect::Footprint(); }

 private:
  // The work of a grid that has ended.
  struct Brood {
    std::vector<machine::ChildWork> work;
    std::deque<size_t> waiting;  // Numbers, in the order in which they run.
  };

  std::unique_ptr<machine::Launch> start(machine::ChildKernel& child, const machine::ChildWork& work) const;
  void carry_out(const machine::ChildCopy& copy, const machine::ChildWork& work);

  machine::Machine& machine_;
  detect::Checker& checker_;
  std::optional<detect::FamilyRaces> races_;
  std::vector<Brood> broods_;  // Of the latest grid, after those of its ancestors.
  machine::Program* program_ = nullptr;
  machine::LaunchConfig root_;
  std::string stream_;  // Of the running grid.
};

}  // namespace warpcheck::device
