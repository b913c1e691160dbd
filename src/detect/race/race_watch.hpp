// The race detector's view of one block: it feeds the block's accesses to the records, and its
// synchronisation to the order.
#pragma once

#include "detect/race/data_races.hpp"
#include "detect/race/postponed_reads.hpp"
#include "detect/race/race_report.hpp"

namespace warpcheck::detect {

class RaceWatch final : public machine::BlockObserver {
 public:
  RaceWatch(const DataRaces& detector, LaunchRaces& launch, const machine::Block& block);

  void on_start() override;
  bool watches_accesses() const override { return true; }
  void before_access(machine::Access& access) override;
  void after_access(machine::Access& access) override;
  void on_fence(const Place& place, machine::Scope scope) override;
  void on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) override;
  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) override;
  void on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) override;

 private:
  Shadow shadow_of(const machine::Region& region);
  Shadow shared_shadow(uint64_t start);
  Strength strength_of(const machine::Access& access) const;
  uint32_t place_of(const machine::Access& access);
  bool postpone(const machine::Access& access, const WarpAccess& checked);
  void check_postponed_reads();
  [[gnu::noinline]] void check(const machine::Access& access, const WarpAccess& checked);
  [[gnu::noinline]] void report_races(const machine::Access& access);
  void hold_lines(const machine::Access& access, const Shadow& shadow);
  void add_race(const machine::Access& access, Record record, const LaneConflict& found);
  bool is_excused(const machine::Access& access, Record record, const Conflict& conflict) const;
  void note_guesses(const machine::Access& access, Record record);
  void note_flag(const machine::Access& access);
  void synchronize_through(const machine::Access& access);
  void forget_shared();

  const DataRaces& detector_;
  LaunchRaces& launch_;
  const machine::Block& block_;
  const bool orders_memory_;
  const size_t most_peers_;
  const bool has_rivals_;
  Order order_;
  uint32_t counted_barriers_ = 0;  // A bit for each that is gathering a stated number of threads.
  uint32_t partial_barriers_ = 0;  // Those for which that is less than the whole block.
  uint32_t signalled_floor_ = 0;
  bool has_polled_ = false;

  const Stamping global_stamping_;
  PlaneSource global_planes_;
  InputReads input_reads_;
  Stamping shared_stamping_;
  PlanePool shared_pool_;
  PlaneSource shared_planes_{shared_pool_};
  machine::ZeroedBuffer shared_lines_;
  std::unordered_map<uint64_t, Released> shared_released_;
  PostponedReads postponed_{shared_planes_};

  std::array<std::pair<uint64_t, uint32_t>, 256> recent_places_{};
  struct {
    const machine::Warp* warp = nullptr;
    const machine::Region* region = nullptr;
    uint32_t place = 0;
  } last_plain_read_;
  std::unordered_set<uint64_t> named_lines_;
  std::vector<LaneConflict> conflicts_;
  std::vector<Race> races_;
  std::vector<Line*> held_lines_;
  std::unique_lock<std::mutex> strong_lock_;
};

}  // namespace warpcheck::detect
