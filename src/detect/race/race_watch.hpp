// The race detector's observer of one block. It only routes the block's events to the classes that do the
// work.
#pragma once

#include "detect/race/access_classifier.hpp"
#include "detect/race/access_locks.hpp"
#include "detect/race/aliasing.hpp"
#include "detect/race/global_shadow.hpp"
#include "detect/race/race_excuses.hpp"
#include "detect/race/race_findings.hpp"
#include "detect/race/shared_shadow.hpp"
#include "detect/race/sync_tracker.hpp"
#include "detect/race/unfenced_stores.hpp"

namespace warpcheck::detect {

class RaceWatch final : public machine::BlockObserver {
 public:
  RaceWatch(const machine::Block& block, LaunchRaces& launch, const RaceOptions& options,
            size_t lines_attachment, Reporter& reporter, Targets& targets);

  void on_start() override;
  bool watches_accesses() const override { return true; }
  void before_access(machine::Access& access) override;
  void after_access(machine::Access& access) override;

  void on_fence(const Place& place, machine::Fence fence) override { sync_.on_fence(place, fence); }
  void on_proxy_fence(const Place& place) override {
    if (bulk_) bulk_->unfenced.on_proxy_fence(place);
  }
  void on_bulk_store(const machine::BulkStore& store) override {
    if (bulk_) bulk_->unawaited.on_bulk_store(store);
  }
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) override {
    sync_.on_lanes_synchronized(warp, lanes);
  }
  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) override {
    sync_.on_barrier_arrival(place, arrival);
  }
  void on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) override {
    if (sync_.on_barrier_release(id, arrived, released)) shared_.clear();
  }

 private:
  struct BulkChecks {
    UnawaitedStores unawaited;
    UnfencedStores unfenced;
  };

  // These stay out of line, so that the commoner paths around them stay short.
  [[gnu::noinline]] void check(const machine::Access& access, const WarpAccess& checked);
  [[gnu::noinline]] void show_to_rare_checks(const machine::Access& access, Record record);
  [[gnu::noinline]] void judge_conflicts(const machine::Access& access, Record record, uint64_t shadow_start);
  void judge_word(const machine::Access& access, Record record, std::span<const Conflict> conflicts);
  void update_rare_checks() { has_rare_checks_ = bulk_ || excuses_.needs_accesses(); }

  const machine::Block& block_;
  const RaceOptions& options_;
  const bool kernel_orders_memory_;
  const bool has_other_workers_;
  const size_t most_peers_;
  bool has_rare_checks_ = false;  // Something beyond the shadows has to see every access.

  SyncTracker sync_;
  GlobalShadow global_;
  SharedShadow shared_;
  AccessClassifier classifier_;
  AccessLocks locks_;
  RaceExcuses excuses_;
  RaceFindings findings_;
  std::optional<Aliasing> aliasing_;  // These two are only for kernels that have the instructions.
  std::optional<BulkChecks> bulk_;
  std::vector<Conflict> conflicts_;  // Empty between accesses.
};

}  // namespace warpcheck::detect
