// The race detector's observer of one block. It only routes the block's events to the classes that do the
// work.
#pragma once

#include "detect/race/access_classifier.hpp"
#include "detect/race/access_locks.hpp"
#include "detect/race/aliasing.hpp"
#include "detect/race/async_operands.hpp"
#include "detect/race/global_shadow.hpp"
#include "detect/race/race_excuses.hpp"
#include "detect/race/race_findings.hpp"
#include "detect/race/remote_accesses.hpp"
#include "detect/race/shared_shadow.hpp"
#include "detect/race/sync_tracker.hpp"
#include "detect/race/unfenced_stores.hpp"
#include "detect/stale_waits.hpp"

namespace warpcheck::detect {

class RaceWatch final : public machine::BlockObserver {
 public:
  RaceWatch(const machine::Block& block, LaunchRaces& launch, const RaceOptions& options,
            size_t lines_attachment, Reporter& reporter, Targets& targets);

  void on_start() override;
  void on_finish() override {
    if (remote_) remote_->on_finish();
  }
  bool watches_accesses() const override { return true; }
  bool skips(machine::AccessEvent event) const override { return event >= machine::AccessEvent::after_read; }
  bool needs_reads_of(const machine::Region& /*array*/) override {
    return has_rare_checks_ || !options_.takes_shortcuts;
  }
  void before_access(machine::Access& access) override;
  void after_access(machine::Access& access) override;
  bool watch_habit(const machine::Access& first, machine::Habit& habit) override;

  void on_fence(const Place& place, machine::Fence fence) override { sync_.on_fence(place, fence); }
  void on_proxy_fence(const Place& place) override {
    if (bulk_) bulk_->unfenced.on_proxy_fence(place);
  }
  void on_bulk_store(const std::shared_ptr<const machine::BulkStore>& store) override {
    if (bulk_) bulk_->unawaited.on_bulk_store(store);
  }
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) override {
    sync_.on_lanes_synchronized(warp, lanes);
  }
  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) override {
    sync_.on_barrier_arrival(place, arrival);
  }
  void on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) override {
    if (sync_.on_barrier_release(id, arrived, released) && !remote_) shared_.clear();
  }
  void on_product(const machine::Completion& completion) override { sync_.on_product(completion); }
  void on_completion_seen(const Place& place, const machine::Completion& completion, bool acquires) override {
    sync_.on_completion_seen(place, completion, acquires);
    StaleWaits::note(place, completion);
  }
  void on_cluster_arrival(const machine::Warp& warp, Lanes lanes, bool releases) override {
    sync_.on_cluster_arrival(warp, lanes, releases);
  }
  void on_child_work(const machine::Warp& warp, size_t number) override { sync_.on_child_work(warp, number); }
  void on_cluster_phase() override { sync_.on_cluster_phase(); }
  void on_cluster_departure(const machine::Warp& warp, Lanes lanes) override;

 private:
  struct BulkChecks {
    UnawaitedStores unawaited;
    UnfencedStores unfenced;
  };

  template <class AnyShadow>
  uint64_t epoch_in(const AnyShadow& shadow, uint32_t warp) const {
    return shadow.pack(warp, sync_.order().time_of(warp));
  }
  template <class AnyShadow>
  bool log_plain_read(const machine::Access& read, AnyShadow& shadow);
  // These stay out of line, so that the commoner paths around them stay short.
  [[gnu::noinline]] void examine_global_read(machine::Access& read);
  [[gnu::noinline]] void examine(machine::Access& access);
  void check_global(const machine::Access& access, const WarpAccess& checked);
  // `owner` watches the block whose shared memory it is.
  void check_shared(const machine::Access& access, const WarpAccess& checked, RaceWatch& owner);
  // Returns true if there was no conflict.
  bool check(const machine::Access& access, const WarpAccess& checked, const Shadow& shadow,
             bool takes_locks);
  [[gnu::noinline]] void check_remote(const machine::Access& access, RaceWatch& owner);
  bool are_atomic_in_cluster(const machine::Access& access, const Conflict& conflict) const;
  // Returns true if one of them has reported the access.
  [[gnu::noinline]] bool show_to_rare_checks(const machine::Access& access, Record record);
  [[gnu::noinline]] void judge_conflicts(const machine::Access& access, Record record, uint64_t shadow_start);
  void judge_word(const machine::Access& access, Record record, std::span<const Conflict> conflicts);
  bool synchronizes(const machine::Access& access, const WarpAccess& checked) const {
    return kernel_orders_memory_ && checked.record.strength() != Strength::weak && !access.mode.is_bulk;
  }
  void update_rare_checks() { has_rare_checks_ = bulk_ || async_ || excuses_.needs_accesses(); }

  const machine::Block& block_;
  const RaceOptions& options_;
  Places& places_;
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
  std::optional<Aliasing> aliasing_;  // These four are only for kernels that have the instructions.
  std::optional<BulkChecks> bulk_;
  std::optional<AsyncOperands> async_;
  std::optional<RemoteAccesses> remote_;
  std::vector<Conflict> conflicts_;  // Empty between accesses.
};

}  // namespace warpcheck::detect
