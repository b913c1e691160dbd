#include "detect/race/race_watch.hpp"

#include "detect/race/race_habits.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::Space;

RaceWatch::RaceWatch(const machine::Block& block, LaunchRaces& launch, const RaceOptions& options,
                     size_t lines_attachment, Reporter& reporter, Targets& targets)
    : block_(block),
      options_(options),
      places_(launch.records->places),
      kernel_orders_memory_(block.launch().kernel().abilities().orders_memory),
      has_other_workers_(block.launch().has_rivals()),
      most_peers_(kernel_orders_memory_ || block.launch().kernel().abilities().orders_some_lanes
                      ? WordCheck::kManyPeers
                      : WordCheck::kFewPeers),
      sync_(block, launch),
      global_(block.launch(), *launch.records, lines_attachment, most_peers_,
              // FamilyRaces looks only at records.
              options.takes_shortcuts && options.logs_inputs &&
                  !block.launch().kernel().abilities().calls_device_runtime),
      shared_(block, most_peers_, options.takes_shortcuts),
      classifier_(launch.records->places, block.launch().kernel().site_count(), options.is_volatile_strict,
                  kernel_orders_memory_),
      locks_(launch.global_releases.get()),
      excuses_(block, launch, sync_.order()),
      findings_(launch, reporter, targets) {
  const machine::Abilities& abilities = block.launch().kernel().abilities();
  Places& places = launch.records->places;
  if (abilities.has_read_only_loads) aliasing_.emplace(sync_.order(), places, reporter, targets);
  if (abilities.has_completions) async_.emplace(block, places, reporter, targets);
  if (block.launch().shares_shared_memory()) remote_.emplace(block, sync_.order(), places, reporter);
  if (abilities.reads_shared_asynchronously)
    bulk_.emplace(BulkChecks{{launch.stores_in_flight, reporter, targets},
                             {block, sync_.order(), places, reporter, targets}});
}

void RaceWatch::on_start() {
  sync_.on_start();
  shared_.on_start();
  global_.on_start(block_.linear_index());
  excuses_.on_start();
  update_rare_checks();
  if (async_) async_->on_start();
  if (remote_) remote_->on_start();
  if (!bulk_) return;
  bulk_->unawaited.on_start();
  bulk_->unfenced.on_start();
}

// Most accesses end here.
template <class AnyShadow>
[[gnu::always_inline]] inline bool RaceWatch::log_plain_read(const Access& read, AnyShadow& shadow) {
  const uint32_t warp = read.warp.index();
  auto* log = shadow.open_log_for(read);
  if (log == nullptr) return false;
  const uint32_t place = classifier_.known_place_of(read);
  return place != 0 &&
         shadow.log(*log, read, AccessClassifier::classify_plain_read(read, place, epoch_in(shadow, warp)),
                    sync_.order().floors_of(warp));
}

void RaceWatch::before_access(Access& access) {
  assert(conflicts_.empty() && !findings_.has_unreported());
  const Space space = access.region->space;
  if (space != Space::global && space != Space::shared) return;
  if (has_rare_checks_ || !AccessClassifier::is_plain_read(access.mode)) return examine(access);
  if (space == Space::global) return examine_global_read(access);
  if (block_.only_reads_shared() && options_.takes_shortcuts) return;
  if (access.is_remote() || !log_plain_read(access, shared_)) examine(access);
}

bool RaceWatch::watch_habit(const Access& first, machine::Habit& habit) {
  const Space space = first.region->space;
  if (space != Space::global && space != Space::shared) return true;
  if (!options_.takes_shortcuts || has_rare_checks_ || first.mode.has_condition_of_use) return false;
  const HabitContext context{block_, sync_.order(), has_rare_checks_, excuses_, shared_, global_};
  const auto watch = space == Space::shared ? watch_shared_habit : watch_global_habit;
  return watch(context, first, classifier_.classify(first, 0), habit);
}

void RaceWatch::examine_global_read(Access& read) {
  if (excuses_.needs_global_accesses() || !(log_plain_read(read, global_) || global_.is_needless(read)))
    examine(read);
}

void RaceWatch::examine(Access& access) {
  if (access.is_remote()) return access.warp.block().observer<RaceWatch>().check_remote(access, *this);
  const bool is_shared = access.region->space == Space::shared;
  WarpAccess checked = classifier_.classify(
      access, is_shared ? epoch_in(shared_, access.warp.index()) : epoch_in(global_, access.warp.index()));
  if (access.mode.is_strong()) access.follower = this;
  if (access.mode.has_condition_of_use && !AccessClassifier::keep_lanes_that_use(access, checked)) return;
  if (has_rare_checks_ && show_to_rare_checks(access, checked.record)) return;
  is_shared ? check_shared(access, checked, *this) : check_global(access, checked);
  if (locks_.holds_any() || findings_.has_unreported()) access.follower = this;
}

bool RaceWatch::show_to_rare_checks(const Access& access, Record record) {
  excuses_.note_access(access, record);
  if (access.region->space == Space::global) {
    if (bulk_) bulk_->unawaited.check_global(access);
    return false;
  }
  if (bulk_ && !bulk_->unawaited.check_shared(access)) bulk_->unfenced.check(access, record.place());
  return async_ && async_->check(access, record.place(), sync_.order());
}

void RaceWatch::check_remote(const Access& access, RaceWatch& owner) {
  WarpAccess checked = classifier_.classify(access, epoch_in(shared_, access.warp.index()));
  if (access.mode.has_condition_of_use && !AccessClassifier::keep_lanes_that_use(access, checked)) return;
  const uint32_t place = checked.record.place();
  owner.excuses_.note_access(access, checked.record);
  if (owner.bulk_) owner.bulk_->unawaited.check_shared(access);
  const bool is_early = owner.remote_ && owner.remote_->check(access, place, sync_.order());
  const bool is_reported = is_early || (owner.async_ && owner.async_->check(access, place, sync_.order()));
  if (!is_reported) check_shared(access, checked, owner);
  if (is_reported && checked.record.strength() != Strength::weak) sync_.on_strong_access(access, owner.sync_);
  if (findings_.has_unreported()) findings_.report(access);
}

void RaceWatch::on_cluster_departure(const machine::Warp& warp, Lanes lanes) {
  const machine::Cluster& cluster = *block_.cluster();
  for (uint32_t rank = 0; rank < cluster.size(); ++rank)
    sync_.on_cluster_departure(warp, lanes, cluster.block(rank).observer<RaceWatch>().sync_);
}

// A record has no room for the scope of a cluster, and counts it as that of a block.
bool RaceWatch::are_atomic_in_cluster(const Access& access, const Conflict& conflict) const {
  const uint64_t size = block_.launch().config().cluster.count();
  const auto spans_cluster = [](const machine::AccessMode& mode) {
    return mode.is_strong() && mode.scope >= machine::Scope::cluster;
  };
  return size > 1 && conflict.earlier.strength() >= Strength::block &&
         conflict.epoch.block() / size == block_.linear_index() / size && spans_cluster(access.mode) &&
         spans_cluster(places_[conflict.earlier.place()].mode);
}

inline bool RaceWatch::check(const Access& access, const WarpAccess& checked, const Shadow& shadow,
                             bool takes_locks) {
  check_access(
      checked, access.offsets, shadow, sync_.order(),
      {.most_peers = most_peers_, .takes_shortcuts = options_.takes_shortcuts, .takes_locks = takes_locks},
      conflicts_);
  if (conflicts_.empty()) return true;
  judge_conflicts(access, checked.record, shadow.address + shadow.start);
  return false;
}

inline void RaceWatch::check_shared(const Access& access, const WarpAccess& checked, RaceWatch& owner) {
  const bool is_clean = owner.shared_.postpone(*access.region, checked, access.offsets, sync_.order()) ||
                        check(access, checked, owner.shared_.of(*access.region), false);
  if (is_clean && has_rare_checks_ && checked.record.is_write()) owner.excuses_.note_clean_write(access);
  if (checked.observes) sync_.on_poll(access, access.region->position);
  if (synchronizes(access, checked)) sync_.on_strong_access(access, owner.sync_);
}

[[gnu::always_inline]] inline void RaceWatch::check_global(const Access& access, const WarpAccess& checked) {
  const Shadow shadow = global_.of(*access.region);
  const bool stores = access.mode.action == machine::Action::write;
  if (!stores) excuses_.note_global_read(access);
  if (global_.postpone(access, checked, sync_.order().floors_of(checked.warp), shadow)) return;
  if (aliasing_) {
    aliasing_->check(access, global_.lines_of(*access.region), shadow);
    excuses_.note_global_access(access, checked.record);
  }

  const Strength strength = checked.record.strength();
  if (has_other_workers_ && synchronizes(access, checked)) locks_.lock_releases(access);
  // A plain or volatile store keeps its lines locked until it is done. Exemption::same_value_stores compares
  // values with what is in memory, so another worker must not find the store recorded but not yet carried
  // out.
  const bool holds_lines =
      has_other_workers_ && stores && (strength == Strength::weak || checked.is_volatile_store);
  if (holds_lines) locks_.lock_lines(access, shadow);

  if (check(access, checked, shadow, has_other_workers_ && !holds_lines) && checked.record.is_write())
    excuses_.note_clean_global_write(access);
  if (checked.observes) sync_.on_poll(access, access.region->address);
  if (strength == Strength::device && stores) excuses_.note_flag_store(access);
  if (synchronizes(access, checked)) sync_.on_strong_access(access, sync_);
}

void RaceWatch::judge_conflicts(const Access& access, Record record, uint64_t shadow_start) {
  std::erase_if(conflicts_, [&](const Conflict& conflict) {
    return conflict.are_atomic ? !excuses_.misuses_volatile(access, conflict, shadow_start)
                               : are_atomic_in_cluster(access, conflict);
  });
  for (auto first = conflicts_.begin(); first != conflicts_.end();) {
    const auto end = std::find_if(first, conflicts_.end(), [&](const Conflict& other) {
      return other.lane != first->lane || other.word_offset != first->word_offset;
    });
    std::ranges::sort(first, end, std::greater(),
                      [&](const Conflict& conflict) { return width_of(access, conflict); });
    judge_word(access, record, {first, end});
    first = end;
  }
  conflicts_.clear();
  update_rare_checks();
}

// Of one lane's conflicts on one word, only one is reported: the widest that no exemption covers. But one
// with a plain store gives way to a later one, since it may be only a warning, or be excused in the end.
void RaceWatch::judge_word(const Access& access, Record record, std::span<const Conflict> conflicts) {
  const Conflict* chosen = nullptr;
  bool is_same_value = false;
  for (const Conflict& conflict : conflicts) {
    if (chosen != nullptr && !chosen->earlier.is_plain_store()) break;
    if (options_.is_strict) {
      chosen = &conflict;
      continue;
    }
    const std::optional<Exemption> exemption = excuses_.exemption_for(access, record, conflict);
    if (exemption && exemption != Exemption::same_value_stores) {
      findings_.add_excused(access);
    } else if (std::optional<Doubt> doubt = excuses_.doubt_about_guess(access, record, conflict)) {
      findings_.add(access, record, conflict, false, std::move(doubt));
    } else if (chosen == nullptr || is_same_value || !conflict.earlier.is_plain_store()) {
      chosen = &conflict;
      is_same_value = exemption.has_value();
    }
  }
  if (chosen == nullptr) return;
  const bool may_excuse = options_.excuses_unread_stores && !options_.is_strict && !access.is_remote();
  findings_.add(
      access, record, *chosen, is_same_value,
      may_excuse ? excuses_.doubt_about_stores(access, record, *chosen, is_same_value) : std::nullopt);
  if (options_.on_racing_word) options_.on_racing_word(access, chosen->word_offset);
}

void RaceWatch::after_access(Access& access) {
  locks_.unlock_all();
  if (access.mode.is_strong() && access.mode.action == machine::Action::read &&
      access.mode.scope >= machine::Scope::device && access.region->space == Space::global)
    excuses_.note_flag_load(access);
  if (findings_.has_unreported()) findings_.report(access);
}

}  // namespace warpcheck::detect
