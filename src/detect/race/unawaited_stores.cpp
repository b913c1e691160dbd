#include "detect/race/unawaited_stores.hpp"

#include <set>

#include <fmt/format.h>

namespace warpcheck::detect {
namespace {

using machine::BulkStore;

// The lanes that touch `size` bytes at `start`, which counts from the access's region and may lie before it.
Lanes lanes_within(const machine::Access& access, uint64_t start, uint32_t size) {
  return machine::lanes_where(access.lanes, [&](int lane) { return access.offsets[lane] - start < size; });
}

// A store that changes nothing does no harm, whenever the bulk store takes place.
Lanes harmful_among(const machine::Access& access, Lanes lanes) {
  if (access.mode.action != machine::Action::write) return lanes;
  return machine::lanes_where(lanes, [&](int lane) {
    return std::memcmp(access.data(lane), access.value(lane), access.mode.size) != 0;
  });
}

}  // namespace

// It is only a warning, since today's GPUs are not known to lose such a store, and published kernels have
// some.
void report_stores_left(const StoresInFlight& in_flight, const Launch& launch, Reporter& reporter) {
  if (launch.failure() != machine::Failure::none) return;
  std::set<const machine::Site*> reported;
  for (const auto& [target, range] : in_flight.by_target) {
    const BulkStore& store = *range.store;
    if (store.stage != BulkStore::Stage::started || !reported.insert(store.stack[0]).second) continue;
    reporter.note_host({.device = store.stack}, Kind::data_race, 0, [&](Finding& finding) {
      finding.severity = report::Severity::warning;
      finding.kernel = kernel_name(launch.kernel());
      finding.launch_shape = shape_of(launch.config());
      finding.message = "a block exits while its bulk store may still be reading its shared memory";
      finding.related.push_back(
          {"launched", reporter.launch_stack(launch.config().launched_at, finding.kernel)});
      finding.help = "have the thread that started it run cp.async.bulk.wait_group.read before it exits";
    });
  }
}

void UnawaitedStores::on_bulk_store(const std::shared_ptr<const BulkStore>& store) {
  if (store->stage == BulkStore::Stage::has_read_source) {
    std::erase(reading_, store);
    return;
  }
  if (store->stage == BulkStore::Stage::started) reading_.push_back(store);
  const std::lock_guard lock(in_flight_.mutex);
  for (const auto [start, size] : store->targets) {
    if (store->stage == BulkStore::Stage::complete) {
      in_flight_.by_target.erase(start);
    } else {
      in_flight_.by_target.insert_or_assign(start, StoresInFlight::Range{size, store});
    }
  }
}

bool UnawaitedStores::check_shared(const machine::Access& access) {
  if (access.mode.action == machine::Action::read) return false;
  bool writes_source = false;
  for (const auto& store : reading_) {
    const Lanes lanes =
        lanes_within(access, store->source.start - access.region->position, store->source.size);
    writes_source = writes_source || lanes != 0;
    if (const Lanes harmful = harmful_among(access, lanes)) report(access, harmful, *store);
  }
  return writes_source;
}

void UnawaitedStores::check_global(const machine::Access& access) {
  const uint64_t start = access.region->address;
  const std::lock_guard lock(in_flight_.mutex);
  for (Lanes rest = in_flight_.by_target.empty() ? 0 : access.lanes; rest != 0; rest &= rest - 1) {
    const uint64_t address = start + access.offsets[machine::first_lane(rest)];
    const auto after = in_flight_.by_target.upper_bound(address);
    if (after == in_flight_.by_target.begin()) continue;
    const auto& [target, range] = *std::prev(after);
    const bool both_reduce = range.store->is_reduction && access.mode.action == machine::Action::update;
    if (address - target >= range.size || both_reduce) continue;
    if (const Lanes lanes = harmful_among(access, lanes_within(access, target - start, range.size)))
      return report(access, lanes, *range.store);
  }
}

void UnawaitedStores::report(const machine::Access& access, Lanes lanes, const BulkStore& store) {
  const Place place{access.warp, access.warp.frame(), access.op, lanes};
  const bool is_source = access.region->space == machine::Space::shared;
  reporter_.note(
      place, Kind::data_race, hash_of(hash_of_pointer(store.stack[0]), is_source), [&](Finding& finding) {
        const uint64_t address = access.region->address + access.offsets[machine::first_lane(lanes)];
        const Target target = targets_.of(access, access.region, address);
        finding.message = fmt::format("{} of {} before the bulk store {} it was awaited",
                                      name_of(access.mode.action), target.name(), is_source ? "from" : "to");
        finding.related.push_back({"copy started", reporter_.stack_of(store.stack)});
        target.explain(finding, address, reporter_);
        if (store.stage == BulkStore::Stage::has_read_source)
          finding.notes.emplace_back("a wait with .read frees the source, but says nothing of the target");
        finding.help =
            fmt::format("have the thread that started it commit it and run cp.async.bulk.wait_group{} first",
                        is_source ? ".read" : "");
      });
}

}  // namespace warpcheck::detect
