#include "detect/race/data_races.hpp"

#include "detect/race/race_watch.hpp"

namespace warpcheck::detect {
namespace {

struct Headers : machine::Attachment {
  machine::ZeroedBuffer lines;
};

}  // namespace

DataRaces::DataRaces(machine::Memory& memory, Reporter& reporter, Targets& targets, bool is_volatile_strict)
    : reporter_(reporter),
      targets_(targets),
      is_volatile_strict_(is_volatile_strict),
      attachment_(memory.attach([](const machine::Allocation& allocation) {
        auto headers = std::make_unique<Headers>();
        headers->lines = machine::ZeroedBuffer((allocation.region.size / kLineSize + 3) * sizeof(Line),
                                               machine::ZeroedBuffer::Use::dense);
        return headers;
      })) {}

Line* DataRaces::lines_of(const machine::Allocation& allocation) const {
  return static_cast<const Headers&>(*allocation.attachments[attachment_]).lines.data<Line>();
}

void DataRaces::on_launch_start(Launch& launch) {
  const auto idle = std::ranges::find_if(pools_, [](const auto& pool) { return pool.use_count() == 1; });
  std::shared_ptr<PlanePool> pool =
      idle != pools_.end() ? *idle : pools_.emplace_back(std::make_shared<PlanePool>());
  pool->restart(++era_);
  launch.attach(this, std::make_unique<LaunchRaces>(
                          std::make_shared<LaunchRecords>(std::move(pool), places_[&launch.kernel()])));
}

std::unique_ptr<machine::BlockObserver> DataRaces::watch(const machine::Block& block) {
  if (!block.launch().config().is_checked) return nullptr;
  return std::make_unique<RaceWatch>(*this, block.launch().attachment<LaunchRaces>(this), block);
}

std::shared_ptr<const LaunchRecords> DataRaces::records_of(const Launch& launch) const {
  const std::shared_ptr<LaunchRecords>& records = launch.attachment<LaunchRaces>(this).records;
  return records->pool->slabs().empty() ? nullptr : records;
}

}  // namespace warpcheck::detect
