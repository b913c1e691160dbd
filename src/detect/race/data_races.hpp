// Finds accesses within a launch that conflict and that nothing orders, under the PTX memory model.
#pragma once

#include "detect/race/launch_footprint.hpp"
#include "detect/race/signals.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// What the watchers of one launch's blocks share.
struct LaunchRaces : machine::Attachment {
  explicit LaunchRaces(std::shared_ptr<LaunchRecords> own)
      : records(std::move(own)), places(records->places) {}

  std::shared_ptr<LaunchRecords> records;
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

  // Of a launch that has ended. Null if it touched no global memory.
  std::shared_ptr<const LaunchRecords> records_of(const Launch& launch) const;

  // These leave a plainer way of checking, against which the quick ways are tested.
  void forbid_input_logs() { logs_inputs_ = false; }
  void forbid_shortcuts() { takes_shortcuts_ = logs_inputs_ = false; }

  // For the watchers.
  bool takes_shortcuts() const { return takes_shortcuts_; }
  bool logs_inputs() const { return logs_inputs_; }
  Line* lines_of(const machine::Allocation& allocation) const;
  Reporter& reporter() const { return reporter_; }
  Targets& targets() const { return targets_; }
  bool is_volatile_strict() const { return is_volatile_strict_; }

 private:
  Reporter& reporter_;
  Targets& targets_;
  bool is_volatile_strict_;
  bool takes_shortcuts_ = true;
  bool logs_inputs_ = true;
  size_t attachment_;
  uint32_t era_ = 0;
  std::vector<std::shared_ptr<PlanePool>> pools_;
  std::unordered_map<const machine::Kernel*, Places> places_;
};

}  // namespace warpcheck::detect
