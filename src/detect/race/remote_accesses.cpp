#include "detect/race/remote_accesses.hpp"

#include <fmt/format.h>

#include "detect/access_names.hpp"

namespace warpcheck::detect {

void RemoteAccesses::on_start() {
  visits_.clear();
  has_finished_ = false;
}

bool RemoteAccesses::check(const machine::Access& access, uint32_t place, const HappensBefore& accessor) {
  const uint32_t warp = access.warp.index();
  bool is_any_early = false;
  for (const int lane : machine::EachLane(access.lanes)) {
    const Visit visit{
        &access.warp,
        &access.op,
        access.region,
        place,
        {access.warp.block().linear_index() * 32 + warp, static_cast<uint32_t>(lane), accessor.time_of(warp)},
        access.completion != nullptr ? std::optional(*access.completion) : std::nullopt,
        block_.cluster()->phases_after_next_arrival(access.warp, lane)};
    const bool is_early = !accessor.knows_started(block_.linear_index(), warp, lane);
    is_any_early = is_any_early || is_early;
    if (is_early || has_finished_) {
      report(visit, is_early);
    } else {
      visits_.insert_or_assign(
          {visit.epoch.warp * 32 + lane, visit.completion ? visit.completion->counter : UINT32_MAX}, visit);
    }
  }
  return is_any_early;
}

void RemoteAccesses::on_finish() {
  has_finished_ = true;
  const VectorClock known = order_.known_to_any_thread();
  const uint32_t phases = block_.cluster()->phases_awaited_by(block_);
  for (const auto& [key, visit] : visits_) {
    const bool is_over = visit.cluster_phases <= phases || is_in_clock(visit.epoch, known) ||
                         (visit.completion && is_in_clock(*visit.completion, known));
    if (!is_over) report(visit, false);
  }
}

void RemoteAccesses::report(const Visit& visit, bool is_early) {
  // The frame of the access may be gone, so the finding takes its stack from the place.
  const machine::Frame frame{.code = visit.op->site->code};
  const Place place{*visit.warp, frame, *visit.op, machine::lane_bit(static_cast<int>(visit.epoch.lane))};
  reporter_.note(place, Kind::data_race, hash_of(visit.place, is_early), [&](Finding& finding) {
    const AccessPlace& access = places_[visit.place];
    const machine::Dim3& index = block_.index();
    if (!access.stack.empty()) finding.stack = reporter_.stack_of(access.stack);
    finding.message =
        fmt::format("{} of {} in another block of the cluster, which may {}",
                    name_of_access(access.mode, *visit.op->site), Target{.region = *visit.region}.name(),
                    is_early ? "not have started" : "have exited");
    finding.notes.push_back(fmt::format("the memory is that of block ({},{},{}), of rank {}", index.x,
                                        index.y, index.z, block_.rank()));
    finding.help =
        is_early ? "put a cluster.sync() before the first access to a partner, after its mbarriers are set up"
                 : "put a cluster.sync() before the blocks exit, or have each wait for the last arrivals and "
                   "copies that its partners send it";
  });
}

}  // namespace warpcheck::detect
