#include "detect/race/race_watch.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::Action;
using machine::EachLane;
using machine::Ordering;
using machine::Space;

RaceWatch::RaceWatch(const DataRaces& detector, LaunchRaces& launch, const machine::Block& block)
    : detector_(detector),
      launch_(launch),
      block_(block),
      orders_memory_(block.launch().kernel().abilities().orders_memory),
      most_peers_(orders_memory_ || block.launch().kernel().abilities().orders_some_lanes
                      ? WordCheck::kManyPeers
                      : WordCheck::kFewPeers),
      has_rivals_(block.launch().has_rivals()),
      global_stamping_(0, block.launch().config().grid.count(), block.launch().warps_per_block()),
      global_planes_(*launch.records->pool),
      input_reads_(launch.records->inputs, global_planes_, {most_peers_, true, has_rivals_}),
      shared_stamping_(0, 1, 1),
      shared_lines_((block.shared_storage_size() / kLineSize + 1) * sizeof(Line)),
      strong_lock_(launch.strong_mutex, std::defer_lock) {}

void RaceWatch::on_start() {
  order_.start(block_.linear_index(), block_.launch().warps_per_block());
  shared_stamping_ = Stamping(block_.linear_index(), 1, block_.launch().warps_per_block());
  signalled_floor_ = 0;
  has_polled_ = false;
  forget_shared();
  if (!shared_released_.empty()) shared_released_.clear();
}

void RaceWatch::forget_shared() {
  shared_planes_.restart(shared_pool_.era() + 1);
  postponed_.forget();
}

// Shared records are forgotten at the barrier that would order two warps.
Shadow RaceWatch::shared_shadow(uint64_t start) {
  return {shared_lines_.data<Line>(), start,          0,
          shared_stamping_,           shared_planes_, shared_stamping_.warp_mask()};
}

Shadow RaceWatch::shadow_of(const machine::Region& region) {
  if (region.space == Space::shared) return shared_shadow(region.position);
  const uint64_t start = region.address % kLineSize;
  return {
      detector_.lines_of(*region.allocation), start, region.address - start, global_stamping_, global_planes_,
      global_stamping_.block_mask()};
}

inline Strength RaceWatch::strength_of(const Access& access) const {
  if (access.mode.ordering == Ordering::weak) return Strength::weak;
  if (access.mode.ordering != Ordering::volatile_)
    return access.mode.scope == machine::Scope::block ? Strength::block : Strength::device;
  if (detector_.is_volatile_strict()) return Strength::weak;
  if (access.region->space == Space::global) return Strength::device;
  return orders_memory_ ? Strength::other_warps : Strength::weak;
}

inline uint32_t RaceWatch::place_of(const Access& access) {
  const uint64_t here =
      hash_of_pointer(&access.op) ^ access.warp.frame().trail ^ static_cast<uint64_t>(access.mode.action);
  auto& [known, number] = recent_places_[here / sizeof(machine::Op) % recent_places_.size()];
  if (known != here) number = launch_.places.number_of(access);
  known = here;
  return number;
}

void RaceWatch::before_access(Access& access) {
  const machine::Region& region = *access.region;
  if (region.space != Space::global && region.space != Space::shared) return;
  const Strength strength = strength_of(access);
  const bool is_shared = region.space == Space::shared;
  const Action action = access.mode.action;
  const uint32_t warp = access.warp.index();
  const Stamping& stamping = is_shared ? shared_stamping_ : global_stamping_;
  const WarpAccess checked{
      .record = Record(action != Action::read, strength, place_of(access),
                       stamping.stamp(block_.linear_index(), warp, order_.time_of(warp))),
      .lanes = access.lanes,
      .used_bytes = access.used_bytes(),
      .size = access.mode.size,
      .warp = static_cast<uint8_t>(warp),
      .pattern = access.pattern,
      .observes = strength != Strength::weak && action != Action::write && access.mode.is_result_used};
  note_guesses(access, checked.record);
  if (!is_shared || !postpone(access, checked)) check(access, checked);
}

void RaceWatch::check(const Access& access, const WarpAccess& checked) {
  const machine::Region& region = *access.region;
  const bool is_shared = region.space == Space::shared;
  const Strength strength = checked.record.strength();
  const Shadow shadow = shadow_of(region);
  if (!is_shared && detector_.logs_inputs() && Inputs::suits(region) &&
      input_reads_.postpone(access, checked, order_, shadow)) {
    return;
  }
  const bool synchronizes = orders_memory_ && strength != Strength::weak;
  const bool needs_locks = has_rivals_ && !is_shared;
  if (synchronizes && needs_locks) strong_lock_.lock();
  // Whether two stores have the same value is read from memory, so no store may be half done.
  const bool holds_lines = needs_locks && access.mode.action == Action::write && strength == Strength::weak;
  if (holds_lines) hold_lines(access, shadow);
  check_access(checked, access.offsets, shadow, order_,
               {most_peers_, detector_.takes_shortcuts(), needs_locks && !holds_lines}, conflicts_);
  for (const LaneConflict& found : conflicts_) add_race(access, checked.record, found);
  conflicts_.clear();
  if (strength == Strength::device && !is_shared) note_flag(access);
  if (synchronizes) synchronize_through(access);
}

inline void RaceWatch::note_guesses(const Access& access, Record record) {
  if (!record.is_write() && record.strength() == Strength::weak) {
    last_plain_read_ = {&access.warp, access.region, record.place()};
  } else if (last_plain_read_.region == access.region && last_plain_read_.warp == &access.warp) {
    if (access.mode.effect == machine::Effect::compares) launch_.places.mark_as_guess(last_plain_read_.place);
    last_plain_read_ = {};
  }
}

bool RaceWatch::is_excused(const Access& access, Record record, const Conflict& conflict) const {
  // The memory that the device reserves is not the program's, and its users rely on the hardware's habits.
  if (access.region == &block_.shared_regions()[machine::Kernel::kReservedShared]) return true;
  const Record earlier = conflict.earlier;
  if (record.is_write() && earlier.is_write()) return false;
  if (record.is_write() && has_polled_ && launch_.signals.has_followed(conflict.moment)) return true;
  const auto [read, write] = record.is_write() ? std::pair(earlier, record) : std::pair(record, earlier);
  return write.strength() >= Strength::block && launch_.places.is_guess(read.place());
}

void RaceWatch::note_flag(const Access& access) {
  has_polled_ = has_polled_ || access.mode.action == Action::read;
  if (access.mode.action != Action::write || signalled_floor_ == order_.block_floor()) return;
  signalled_floor_ = order_.block_floor();
  launch_.signals.add(block_.linear_index(), signalled_floor_);
}

inline bool RaceWatch::postpone(const Access& access, const WarpAccess& checked) {
  const uint32_t array = access.region - block_.shared_regions().data();
  if (checked.record.is_write() ? postponed_.note_write(array) : postponed_.is_full())
    check_postponed_reads();
  return !checked.record.is_write() && checked.record.strength() == Strength::weak &&
         detector_.takes_shortcuts() && postponed_.postpone(array, access, checked);
}

// What a thread has learnt since its read must not let that read replace another's, unless whole warps learnt
// it.
void RaceWatch::check_postponed_reads() {
  Order program_order;
  const bool has_few_peers = most_peers_ == WordCheck::kFewPeers;
  if (!has_few_peers) program_order.start(block_.linear_index(), block_.launch().warps_per_block());
  postponed_.take_all([&](const LoggedRead& read) {
    check_access(read.access, read.offsets(), shared_shadow(0), has_few_peers ? order_ : program_order,
                 {most_peers_, true, false}, conflicts_);
  });
}

void RaceWatch::after_access(Access& access) {
  for (Line* line : held_lines_) line->lock.unlock();
  held_lines_.clear();
  if (strong_lock_.owns_lock()) strong_lock_.unlock();
  if (!races_.empty()) report_races(access);
}

void RaceWatch::report_races(const Access& access) {
  for (const Race& race : races_) {
    report_race(access, race, launch_.places[race.conflict.earlier.place()], detector_.reporter(),
                detector_.targets());
    for (const uint32_t place : {place_of(access), race.conflict.earlier.place()}) {
      if (named_lines_.insert(hash_of(place, race.is_same_value, access.region->address)).second)
        report_racing_line(access, race, launch_.places[place], detector_.reporter());
    }
  }
  races_.clear();
}

// Takes them in order of address, so that two workers never wait for each other.
void RaceWatch::hold_lines(const Access& access, const Shadow& shadow) {
  const auto line_of = [&](int lane) {
    return &shadow.lines[(shadow.start + access.offsets[lane]) / kLineSize];
  };
  if (access.pattern != Access::Pattern::scattered) {
    for (Line* line = line_of(0); line <= line_of(machine::kWarpSize - 1); ++line)
      held_lines_.push_back(line);
  } else {
    for (const int lane : EachLane(access.lanes)) {
      if (held_lines_.empty() || held_lines_.back() != line_of(lane)) held_lines_.push_back(line_of(lane));
    }
    std::ranges::sort(held_lines_);
    held_lines_.erase(std::ranges::unique(held_lines_).begin(), held_lines_.end());
  }
  for (Line* line : held_lines_) line->lock.lock();
}

void RaceWatch::add_race(const Access& access, Record record, const LaneConflict& found) {
  const int lane = found.lane;
  const Conflict& conflict = found.conflict;
  if (is_excused(access, record, conflict)) return;
  const uint64_t own_offset = access.offsets[lane];
  bool is_same_value = access.mode.action == Action::write && record.kind() == conflict.earlier.kind() &&
                       record.strength() <= Strength::other_warps;
  if (is_same_value) {
    // Lower lanes of this very store come first, though they have yet to write.
    const Lanes rivals = machine::lanes_where(access.lanes & (machine::lane_bit(lane) - 1),
                                              [&](int other) { return access.offsets[other] == own_offset; });
    const std::byte* before = rivals != 0 ? access.value(machine::first_lane(rivals)) : access.data(lane);
    for (const int byte : EachLane(conflict.bytes)) {
      const uint64_t at = found.word_offset + byte - own_offset;
      is_same_value = is_same_value && before[at] == access.value(lane)[at];
    }
  }
  const auto known = std::ranges::find_if(races_, [&](const Race& race) {
    return race.conflict.earlier.place() == conflict.earlier.place() && race.is_same_value == is_same_value;
  });
  if (known != races_.end()) {
    known->lanes |= machine::lane_bit(lane);
  } else {
    races_.push_back({machine::lane_bit(lane), conflict, own_offset, record.strength(), is_same_value,
                      launch_.has_narrow_ordering});
  }
}

void RaceWatch::synchronize_through(const Access& access) {
  const machine::AccessMode& mode = access.mode;
  const bool is_shared = access.region->space == Space::shared;
  auto& all_released = is_shared ? shared_released_ : launch_.released;
  const bool releases = mode.ordering == Ordering::release || mode.ordering == Ordering::acquire_release;
  if (!is_shared && mode.ordering >= Ordering::acquire && mode.scope == machine::Scope::block)
    launch_.has_narrow_ordering = true;
  const bool may_release = mode.action != Action::read && (releases || order_.has_anything_to_release());
  if (all_released.empty() && !may_release) return;
  for (const int lane : EachLane(access.lanes)) {
    // A flag may be read as part of a wider word than it was written as.
    for (uint32_t part = 0; part < mode.size; part += 4) {
      const uint64_t address = (access.region->address + access.offsets[lane] + part) / 4;
      auto found = all_released.find(address);
      if (found != all_released.end() && mode.action != Action::write)
        order_.on_read(found->second, access.warp.index(), lane, mode);
      if (mode.action == Action::read || (found == all_released.end() && !may_release)) continue;
      if (found == all_released.end()) found = all_released.try_emplace(address).first;
      order_.on_write(found->second, access.warp.index(), lane, mode);
      if (found->second.to_block.empty()) all_released.erase(found);
    }
  }
}

void RaceWatch::on_fence(const Place& place, machine::Scope scope) {
  if (scope == machine::Scope::block && !launch_.has_narrow_ordering) launch_.has_narrow_ordering = true;
  order_.on_fence(place.warp.index(), place.lanes, scope);
}

void RaceWatch::on_lanes_synchronized(const machine::Warp& warp, Lanes lanes) {
  order_.on_lanes_synchronized(warp.index(), lanes, warp.alive());
}

void RaceWatch::on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) {
  if (arrival.expected_threads == 0) return;
  counted_barriers_ |= 1U << arrival.id;
  if (arrival.expected_threads < block_.launch().config().block.count())
    partial_barriers_ |= 1U << arrival.id;
  order_.on_arrival(arrival.id, place.warp.index(), place.lanes, place.warp.alive());
}

void RaceWatch::on_barrier_release(uint32_t id, uint32_t arrived, uint32_t released) {
  const uint32_t bit = 1U << id;
  if ((counted_barriers_ & bit) != 0) order_.on_release(id, released);
  const bool is_whole = (partial_barriers_ & bit) == 0 && arrived == released;
  counted_barriers_ &= ~bit;
  partial_barriers_ &= ~bit;
  if (!is_whole) return;
  order_.on_block_synchronized();
  forget_shared();
}

}  // namespace warpcheck::detect
