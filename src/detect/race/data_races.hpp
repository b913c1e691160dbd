// Finds accesses within a launch that conflict and that nothing orders, under the PTX memory model.
#pragma once

#include <set>

#include "detect/race/launch_races.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Keeps what outlives a launch, and gives each running block a RaceWatch.
class DataRaces final : public machine::Observer {
 public:
  DataRaces(machine::Memory& memory, Reporter& reporter, Targets& targets, RaceOptions options);

  void on_launch_start(Launch& launch) override;
  void on_launch_end(Launch& launch) override;
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

  // The records of a launch that has ended, or null if it touched no global memory.
  std::shared_ptr<const LaunchRecords> records_of(const Launch& launch) const;

  SpareSlots& spare_slots() { return spare_slots_; }

  // These may be changed only between launches.
  RaceOptions& options() { return options_; }

 private:
  Reporter& reporter_;
  Targets& targets_;
  RaceOptions options_;
  SpareSlots spare_slots_;
  size_t lines_attachment_;  // Where each allocation keeps its AllocationLines.
  uint32_t generation_ = 0;
  std::set<uint32_t> running_generations_;
  std::vector<std::shared_ptr<PlanePool>> pools_;
  std::unordered_map<const machine::Kernel*, Places> places_;
};

}  // namespace warpcheck::detect
