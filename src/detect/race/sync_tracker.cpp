#include "detect/race/sync_tracker.hpp"

#include "machine/warpgroups.hpp"

namespace warpcheck::detect {
namespace {

// PTX does not count `red` as a read, so a fence after it acquires nothing.
bool can_acquire(const machine::Access& access) {
  if (access.mode.action == machine::Action::write) return false;
  return access.mode.is_result_used || !access.op.site->instruction->mnemonic.starts_with("red");
}

}  // namespace

void SyncTracker::on_start() {
  const machine::Abilities& abilities = block_.launch().kernel().abilities();
  const uint32_t cluster_size = block_.launch().config().cluster.count();
  // What ends with a completion, or involves a cluster, has a narrow scope without saying so.
  order_.start(block_.linear_index(), block_.launch().warps_per_block(), cluster_size,
               abilities.has_narrow_scopes || abilities.has_completions || abilities.has_cluster_barrier ||
                   abilities.reaches_other_blocks || cluster_size > 1);
  if (block_.launch().shares_shared_memory()) order_.announce_start();
  products_.clear();
  cluster_arrivals_ = released_to_cluster_ = {};
  if (!shared_releases_.empty()) shared_releases_.clear();
  hand_over_times_ = nullptr;
  has_read_global_flag_ = false;
}

HandOvers::Times& SyncTracker::hand_over_times() {
  if (hand_over_times_ == nullptr)
    hand_over_times_ = &launch_.records->hand_overs.times_of(block_.linear_index());
  return *hand_over_times_;
}

void SyncTracker::copy_times(std::vector<uint32_t>& times) const {
  times.resize(block_.launch().warps_per_block());
  for (uint32_t warp = 0; warp < times.size(); ++warp) times[warp] = order_.time_of(warp);
}

void SyncTracker::note_global_acquire() {
  if (hand_over_times().first_acquire.empty()) copy_times(hand_over_times().first_acquire);
}

void SyncTracker::note_global_read(const machine::Access& access) {
  using machine::Ordering;
  has_read_global_flag_ = true;
  const bool acquires =
      access.mode.ordering == Ordering::acquire || access.mode.ordering == Ordering::acquire_release;
  if (!acquires || !hand_over_times().first_acquire.empty()) return;
  order_.advance(access.warp.index());
  note_global_acquire();
}

[[gnu::flatten]] void SyncTracker::on_strong_access(const machine::Access& access, SyncTracker& owner) {
  using machine::Ordering;
  const machine::AccessMode mode = access.mode;
  assert(mode.is_strong());
  const bool is_shared = access.region->space == machine::Space::shared;
  if (!is_shared && mode.ordering >= Ordering::acquire && mode.scope < machine::Scope::device)
    launch_.has_block_scope_ordering = true;
  const bool writes = mode.action != machine::Action::read;
  const bool releases = mode.ordering == Ordering::release || mode.ordering == Ordering::acquire_release;
  const bool may_release = writes && (releases || order_.has_anything_to_release());
  const bool reaches_other_launches = !is_shared && mode.scope >= machine::Scope::device;
  const bool polls = reaches_other_launches && mode.action != machine::Action::write && mode.is_result_used;
  if (polls) note_global_read(access);
  if (is_shared && owner.shared_releases_.empty() && !may_release) return;
  bool has_released = false;
  const bool reads = can_acquire(access);
  const uint32_t warp = access.warp.index();
  for (const int lane : machine::EachLane(access.lanes)) {
    const uint64_t address = access.region->address + access.offsets[lane];
    GlobalReleases::Part* part = is_shared ? nullptr : &launch_.global_releases->part_at(address);
    ReleaseTable& table = is_shared ? owner.shared_releases_ : part->table;
    // Exemption::mixed_size_atomics: a flag may be read as part of a wider word than it was written as.
    for (uint64_t word = address / 4; word <= (address + mode.size - 1) / 4; ++word) {
      ReleaseClocks* released = table.find(word);
      if (polls && (released == nullptr || !std::exchange(released->is_polled, true)))
        part->flags.polled.insert(word);
      const bool has_clocks = released != nullptr && !released->empty();
      if (has_clocks && reads) order_.on_read(*released, warp, lane, mode);
      if (!writes || (!has_clocks && !may_release)) continue;
      if (released == nullptr) {
        ReleaseClocks fresh;
        order_.on_write(fresh, warp, lane, mode);
        if (fresh.empty()) continue;
        released = &(table[word] = std::move(fresh));
      } else {
        order_.on_write(*released, warp, lane, mode);
      }
      if (!reaches_other_launches || !may_release || released->to_device.empty()) continue;
      has_released = true;
      if (!std::exchange(released->is_released, true)) part->flags.released.insert(word);
    }
  }
  if (has_released) copy_times(hand_over_times().last_release);
}

void SyncTracker::on_fence(const Place& place, machine::Fence fence) {
  if (fence.scope == machine::Scope::block && !launch_.has_block_scope_ordering)
    launch_.has_block_scope_ordering = true;
  order_.on_fence(place.warp.index(), place.lanes, fence);
  if (has_read_global_flag_ && fence.acquires && fence.scope >= machine::Scope::device) note_global_acquire();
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

// Exemption::product_orders_warpgroup
void SyncTracker::on_product(const machine::Completion& completion) {
  const uint32_t first =
      (completion.counter - machine::Completion::kFirstOfWarpgroups) * machine::kWarpsInGroup;
  VectorClock issued;
  for (uint32_t warp = first; warp < first + machine::kWarpsInGroup; ++warp)
    issued.join(order_.release(warp, machine::kAllLanes));
  products_.resize(block_.launch().warps_per_block());
  for (uint32_t warp = first; warp < first + machine::kWarpsInGroup; ++warp)
    products_[warp].emplace_back(completion.count, issued);
}

void SyncTracker::on_completion_seen(const Place& place, const machine::Completion& completion,
                                     bool acquires) {
  const uint32_t warp = place.warp.index();
  order_.on_completion_seen(warp, place.lanes, place.warp.alive(), completion, acquires);
  if (!completion.is_of_warpgroup()) return;
  VectorClock latest;
  for (auto& own = products_[warp]; !own.empty() && own.front().first <= completion.count; own.pop_front())
    latest = own.front().second;
  order_.acquire(warp, place.lanes, place.warp.alive(), latest);
}

void SyncTracker::on_cluster_arrival(const machine::Warp& warp, Lanes lanes, bool releases) {
  cluster_arrivals_.join(releases ? order_.release(warp.index(), lanes)
                                  : order_.fenced_for_cluster(warp.index(), lanes));
}

// Exemption::exited_threads
void SyncTracker::on_cluster_phase() {
  const uint64_t threads = block_.launch().config().block.count();
  for (const machine::Warp& warp : block_.warps()) {
    const uint64_t count =
        std::min<uint64_t>(threads - uint64_t{warp.index()} * machine::kWarpSize, machine::kWarpSize);
    const Lanes exited = machine::kAllLanes >> (machine::kWarpSize - count) & ~warp.alive();
    if (exited != 0) cluster_arrivals_.join(order_.release(warp.index(), exited));
  }
  released_to_cluster_ = cluster_arrivals_;
}

}  // namespace warpcheck::detect
