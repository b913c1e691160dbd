#include "detect/race/unfenced_stores.hpp"

#include <fmt/format.h>

#include "detect/access_names.hpp"

namespace warpcheck::detect {

void UnfencedStores::on_start() {
  for (const uint32_t word : listed_) stores_[word] = {};
  listed_.clear();
}

bool UnfencedStores::precedes(const Store& store, uint32_t warp, int lane) const {
  return order_.precedes({block_.linear_index() * 32 + store.warp, store.lane, store.time}, warp, lane);
}

void UnfencedStores::on_proxy_fence(const Place& place) {
  const uint32_t warp = place.warp.index();
  const Lanes distinct =
      order_.are_lanes_alike(warp) ? machine::lane_bit(machine::first_lane(place.lanes)) : place.lanes;
  std::erase_if(listed_, [&](uint32_t word) {
    Store& store = stores_[word];
    bool is_fenced = !store.is_unfenced || (store.warp == warp && machine::has_lane(place.lanes, store.lane));
    for (Lanes rest = distinct; rest != 0 && !is_fenced; rest &= rest - 1)
      is_fenced = precedes(store, warp, machine::first_lane(rest));
    if (is_fenced) store = {};
    return is_fenced;
  });
}

void UnfencedStores::check(const machine::Access& access, uint32_t place) {
  const bool writes = access.mode.action != machine::Action::read;
  if (!writes && !access.mode.is_bulk) return;
  const uint32_t warp = access.warp.index();
  for (const int lane : machine::EachLane(access.lanes)) {
    for (uint32_t byte = 0; byte < access.mode.size; byte += 4) {
      const uint32_t word = (access.region->position + access.offsets[lane] + byte) / 4;
      Store& store = stores_[word];
      if (writes && access.mode.is_bulk) {
        store.is_unfenced = false;
      } else if (writes) {
        if (!store.is_listed) listed_.push_back(word);
        store = {order_.time_of(warp),
                 static_cast<uint16_t>(place),
                 static_cast<uint8_t>(warp),
                 static_cast<uint8_t>(lane),
                 true,
                 true};
      } else if (store.is_unfenced && precedes(store, warp, lane)) {
        // A store that does not even happen before the copy is left to the race check.
        return report(access, byte, store);
      }
    }
  }
}

void UnfencedStores::report(const machine::Access& access, uint32_t byte, const Store& store) {
  reporter_.note(
      access.place(), Kind::data_race, hash_of(access.region->address, access.mode.is_bulk),
      [&](Finding& finding) {
        const uint64_t address =
            access.region->address + access.offsets[machine::first_lane(access.lanes)] + byte;
        const Target target = targets_.of(access, access.region, address);
        finding.message =
            fmt::format("{} reads {} with no proxy fence after the store to it",
                        is_instruction(*access.op.site, "wgmma") ? "a wgmma" : "a bulk copy", target.name());
        finding.related.push_back({"conflicting access", reporter_.stack_of(places_[store.place].stack)});
        target.explain(finding, address, reporter_);
        finding.notes.emplace_back(
            "bulk copies and wgmma reach memory by another path than ordinary stores, and a barrier alone "
            "does not "
            "order the two");
        finding.help = "have each writer run fence.proxy.async after its stores, and before the barrier";
      });
}

}  // namespace warpcheck::detect
