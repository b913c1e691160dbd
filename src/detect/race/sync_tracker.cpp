#include "detect/race/sync_tracker.hpp"

namespace warpcheck::detect {
namespace {

// PTX does not count `red` as a read, so a fence after it acquires nothing.
bool can_acquire(const machine::Access& access) {
  if (access.mode.action == machine::Action::write) return false;
  return access.mode.is_result_used || !access.op.site->instruction->mnemonic.starts_with("red");
}

}  // namespace

void SyncTracker::on_start() {
  order_.start(block_.linear_index(), block_.launch().warps_per_block());
  if (!shared_releases_.empty()) shared_releases_.clear();
}

void SyncTracker::on_strong_access(const machine::Access& access) {
  using machine::Ordering;
  const machine::AccessMode& mode = access.mode;
  assert(mode.is_strong());
  const bool is_shared = access.region->space == machine::Space::shared;
  ReleaseTable& table = is_shared ? shared_releases_ : launch_.global_releases;
  if (!is_shared && mode.ordering >= Ordering::acquire && mode.scope == machine::Scope::block)
    launch_.has_block_scope_ordering = true;
  const bool writes = mode.action != machine::Action::read;
  const bool releases = mode.ordering == Ordering::release || mode.ordering == Ordering::acquire_release;
  const bool may_release = writes && (releases || order_.has_anything_to_release());
  if (table.empty() && !may_release) return;
  const bool reads = can_acquire(access);
  for (const int lane : machine::EachLane(access.lanes)) {
    // Exemption::mixed_size_atomics: a flag may be read as part of a wider word than it was written as.
    for (uint32_t part = 0; part < mode.size; part += 4) {
      const uint64_t word = (access.region->address + access.offsets[lane] + part) / 4;
      auto found = table.find(word);
      if (found != table.end() && reads) order_.on_read(found->second, access.warp.index(), lane, mode);
      if (!writes || (found == table.end() && !may_release)) continue;
      if (found == table.end()) found = table.try_emplace(word).first;
      order_.on_write(found->second, access.warp.index(), lane, mode);
      if (found->second.to_block.empty()) table.erase(found);
    }
  }
}

void SyncTracker::on_fence(const Place& place, machine::Scope scope) {
  if (scope == machine::Scope::block && !launch_.has_block_scope_ordering)
    launch_.has_block_scope_ordering = true;
  order_.on_fence(place.warp.index(), place.lanes, scope);
}

// The machine also sends this event on each side of a matrix move, which is
// Exemption::matrix_move_orders_warp.
void SyncTracker::on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) {
  order_.on_lanes_synchronized(warp.index(), lanes, warp.alive());
}

void SyncTracker::on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) {
  if (arrival.expected_threads == 0) return;
  counted_barriers_ |= 1U << arrival.id;
  if (arrival.expected_threads < block_.launch().config().block.count())
    partial_barriers_ |= 1U << arrival.id;
  order_.on_arrival(arrival.id, place.warp.index(), place.lanes, place.warp.alive());
}

bool SyncTracker::on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) {
  assert((released & ~arrived) == 0 && (partial_barriers_ & ~counted_barriers_) == 0);
  const uint32_t bit = 1U << id;
  if ((counted_barriers_ & bit) != 0) order_.on_departure(id, released);
  const bool is_whole = (partial_barriers_ & bit) == 0 && arrived == released;
  counted_barriers_ &= ~bit;
  partial_barriers_ &= ~bit;
  if (is_whole) order_.on_block_synchronized();
  return is_whole;
}

}  // namespace warpcheck::detect
