#include "detect/race/race_watch.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::Space;

RaceWatch::RaceWatch(const machine::Block& block, LaunchRaces& launch, const RaceOptions& options,
                     size_t lines_attachment, Reporter& reporter, Targets& targets)
    : block_(block),
      options_(options),
      kernel_orders_memory_(block.launch().kernel().abilities().orders_memory),
      has_other_workers_(block.launch().has_rivals()),
      most_peers_(kernel_orders_memory_ || block.launch().kernel().abilities().orders_some_lanes
                      ? WordCheck::kManyPeers
                      : WordCheck::kFewPeers),
      sync_(block, launch),
      global_(block.launch(), *launch.records, lines_attachment, most_peers_,
              options.takes_shortcuts && options.logs_inputs),
      shared_(block, most_peers_, options.takes_shortcuts),
      classifier_(launch.records->places, options.is_volatile_strict, kernel_orders_memory_),
      locks_(launch.release_mutex),
      excuses_(block, launch),
      findings_(launch, reporter, targets) {}

void RaceWatch::on_start() {
  sync_.on_start();
  shared_.on_start();
  excuses_.on_start();
}

void RaceWatch::before_access(Access& access) {
  assert(conflicts_.empty() && !findings_.has_unreported());
  const Space space = access.region->space;
  if (space != Space::global && space != Space::shared) return;
  const bool is_shared = space == Space::shared;
  const uint32_t warp = access.warp.index();
  const EpochPacking& packing = is_shared ? shared_.packing() : global_.packing();
  const WarpAccess checked =
      classifier_.classify(access, packing.pack(block_.linear_index(), warp, sync_.order().time_of(warp)));
  excuses_.note_access(access, checked.record);
  if (!is_shared || !shared_.postpone(access, checked, sync_.order())) check(access, checked);
}

void RaceWatch::check(const Access& access, const WarpAccess& checked) {
  const bool is_shared = access.region->space == Space::shared;
  const Shadow shadow = is_shared ? shared_.of(*access.region) : global_.of(*access.region);
  if (!is_shared && global_.postpone(access, checked, sync_.order(), shadow)) return;

  const Strength strength = checked.record.strength();
  const bool synchronizes = kernel_orders_memory_ && strength != Strength::weak;
  const bool needs_locks = has_other_workers_ && !is_shared;
  if (synchronizes && needs_locks) locks_.lock_releases();
  // A plain store keeps its lines locked until it is done. Exemption::same_value_stores compares values with
  // what is in memory, so another worker must not find the store recorded but not yet carried out.
  const bool holds_lines =
      needs_locks && access.mode.action == machine::Action::write && strength == Strength::weak;
  if (holds_lines) locks_.lock_lines(access, shadow);

  check_access(checked, access.offsets, shadow, sync_.order(),
               {.most_peers = most_peers_,
                .takes_shortcuts = options_.takes_shortcuts,
                .takes_locks = needs_locks && !holds_lines},
               conflicts_);
  if (!conflicts_.empty()) judge_conflicts(access, checked.record);
  if (strength == Strength::device && !is_shared) excuses_.note_flag_access(access, sync_.order());
  if (synchronizes) sync_.on_strong_access(access);
}

// Of one lane's conflicts on one word, only one is reported: the first that no exemption covers. But one with
// a plain store gives way to a later one, since it may be only a warning.
void RaceWatch::judge_conflicts(const Access& access, Record record) {
  for (auto next = conflicts_.begin(); next != conflicts_.end();) {
    const Conflict& first = *next;
    const Conflict* chosen = nullptr;
    bool is_same_value = false;
    for (; next != conflicts_.end() && next->lane == first.lane && next->word_offset == first.word_offset;
         ++next) {
      if (chosen != nullptr && !chosen->earlier.is_plain_store()) continue;
      const std::optional<Exemption> exemption = excuses_.exemption_for(access, record, *next);
      if (exemption && exemption != Exemption::same_value_stores) continue;
      chosen = &*next;
      is_same_value = exemption.has_value();
    }
    if (chosen == nullptr) continue;
    findings_.add(access, record, *chosen, is_same_value);
    if (options_.on_racing_word) options_.on_racing_word(access, chosen->word_offset);
  }
  conflicts_.clear();
}

void RaceWatch::after_access(Access& access) {
  locks_.unlock_all();
  if (findings_.has_unreported()) findings_.report(access);
}

}  // namespace warpcheck::detect
