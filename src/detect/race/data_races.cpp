#include "detect/race/data_races.hpp"

#include "detect/race/race_watch.hpp"

namespace warpcheck::detect {

DataRaces::DataRaces(machine::Memory& memory, Reporter& reporter, Targets& targets, RaceOptions options)
    : reporter_(reporter),
      targets_(targets),
      options_(std::move(options)),
      spare_slots_(memory, reporter),
      lines_attachment_(memory.attach([this](const machine::Allocation& allocation) {
        return std::make_unique<AllocationLines>(allocation.region.size, running_generations_);
      })) {}

void DataRaces::on_launch_start(Launch& launch) {
  // A pool is busy for as long as a launch, or the stream check, holds records that lie in it.
  const auto idle = std::ranges::find_if(pools_, [](const auto& pool) { return pool.use_count() == 1; });
  std::shared_ptr<PlanePool> pool =
      idle != pools_.end() ? *idle : pools_.emplace_back(std::make_shared<PlanePool>());
  if (launch.has_rivals()) Counted::may_be_shared = true;
  pool->restart(++generation_);
  running_generations_.insert(generation_);
  launch.attach(this, std::make_unique<LaunchRaces>(
                          std::make_shared<LaunchRecords>(std::move(pool), places_[&launch.kernel()],
                                                          GlobalShadow::packing_for(launch)),
                          spare_slots_));
  if (launch.kernel().abilities().orders_memory)
    launch.attachment<LaunchRaces>(this).global_releases = std::make_unique<GlobalReleases>();
  if (!launch.config().is_checked) spare_slots_.assume_all_read();
}

void DataRaces::on_launch_end(Launch& launch) {
  const auto& races = launch.attachment<LaunchRaces>(this);
  if (races.global_releases) races.global_releases->add_flags_to(*races.records->hand_overs.flags());
  running_generations_.erase(races.records->pool->generation());
  spare_slots_.report_read();
  report_stores_left(launch.attachment<LaunchRaces>(this).stores_in_flight, launch, reporter_);
}

std::unique_ptr<machine::BlockObserver> DataRaces::watch(const machine::Block& block) {
  if (!block.launch().config().is_checked) return nullptr;
  return std::make_unique<RaceWatch>(block, block.launch().attachment<LaunchRaces>(this), options_,
                                     lines_attachment_, reporter_, targets_);
}

std::shared_ptr<const LaunchRecords> DataRaces::records_of(const Launch& launch) const {
  const std::shared_ptr<LaunchRecords>& records = launch.attachment<LaunchRaces>(this).records;
  return records->pool->slabs().empty() ? nullptr : records;
}

}  // namespace warpcheck::detect
