// Finds accesses within a launch that conflict and that nothing orders, under the PTX memory model.
#pragma once

#include "detect/race/footprint.hpp"
#include "detect/race/signals.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// What the watchers of one launch's blocks share.
struct LaunchRaces : machine::Attachment {
  LaunchRaces(std::shared_ptr<PlanePool> own_pool, Places& kernel_places)
      : pool(std::move(own_pool)), places(kernel_places) {}

  std::shared_ptr<PlanePool> pool;
  Places& places;
  // Held from before a strong access until after, so that a value and what it released go together.
  std::mutex strong_mutex;
  std::unordered_map<uint64_t, Released> released;
  Signals signals;
  std::atomic<bool> has_narrow_ordering = false;
};

class DataRaces final : public machine::Observer {
 public:
  DataRaces(machine::Memory& memory, Reporter& reporter, Targets& targets, bool is_volatile_strict);

  void on_launch_start(Launch& launch) override;
  std::unique_ptr<machine::BlockObserver> watch(const machine::Block& block) override;

  // Of a launch that has ended.
  Footprint footprint_of(const Launch& launch) const;

  // Leaves only the plain way of checking, against which the quick ways are tested.
  void forbid_shortcuts() { takes_shortcuts_ = false; }

  // For the watchers.
  bool takes_shortcuts() const { return takes_shortcuts_; }
  Line* lines_of(const machine::Allocation& allocation) const;
  Reporter& reporter() const { return reporter_; }
  Targets& targets() const { return targets_; }
  bool is_volatile_strict() const { return is_volatile_strict_; }

 private:
  Reporter& reporter_;
  Targets& targets_;
  bool is_volatile_strict_;
  bool takes_shortcuts_ = true;
  size_t attachment_;
  uint32_t era_ = 0;
  std::vector<std::shared_ptr<PlanePool>> pools_;
  std::unordered_map<const machine::Kernel*, Places> places_;
};

}  // namespace warpcheck::detect
