#include "detect/race/race_excuses.hpp"

#include "report/labels.hpp"

namespace warpcheck::detect {
namespace {

using machine::Access;
using machine::AccessMode;
using machine::Action;
using machine::Ordering;

// Whether the store leaves the racing bytes as they are.
bool changes_nothing(const Access& store, const Conflict& conflict) {
  // Lower lanes of this same store count as earlier, although their values are not in memory yet.
  const uint64_t offset = store.offsets[conflict.lane];
  const Lanes lower = machine::lanes_where(store.lanes & (machine::lane_bit(conflict.lane) - 1),
                                           [&](int lane) { return store.offsets[lane] == offset; });
  const std::byte* before = lower != 0 ? store.value(machine::first_lane(lower)) : store.data(conflict.lane);
  return machine::lanes_where(conflict.bytes, [&](int byte) {
           const uint64_t at = conflict.word_offset + byte - offset;
           assert(at < store.mode.size);
           return before[at] != store.value(conflict.lane)[at];
         }) == 0;
}

bool are_non_atomic_stores(Record record, const Conflict& conflict) {
  return record.is_write() && record.kind() == conflict.earlier.kind() &&
         record.strength() <= Strength::other_warps;
}

// Whether `narrow` could be an access to a neighbour of the byte or the short that `wide` is meant for.
bool is_part_of(AccessMode narrow, Record narrow_record, AccessMode wide) {
  return narrow_record.strength() == Strength::weak && narrow.size != 0 && narrow.size < wide.size &&
         wide.size <= 4;
}

}  // namespace

RaceExcuses::RaceExcuses(const machine::Block& block, LaunchRaces& launch, const HappensBefore& order)
    : block_(block), launch_(launch), order_(order) {
  if (block.launch().kernel().abilities().compares_and_swaps)
    guesses_.emplace(places(), block.launch().warps_per_block());
}

void RaceExcuses::on_start() {
  finished_reads_ = {};
  unread_stores_.clear();
  if (!guesses_) return;
  guesses_->on_start();
  swapped_shared_bytes_.clear();
}

void RaceExcuses::note_access(const Access& access, Record record) {
  if (guesses_) guesses_->note_access(access, record.place());
  if (access.mode.effect == machine::Effect::compares && access.mode.may_cover_neighbours &&
      block_.launch().kernel().abilities().moves_parts_of_words) {
    swapped_bytes_in(*access.region).add(access, order_.time_of(access.warp.index()));
  }
  if (!unread_stores_.empty() && access.region->space == machine::Space::shared &&
      access.mode.action != Action::write)
    unread_stores_.take(access, [&](uint64_t race) { launch_.read_store_races.add(race); });
}

void RaceExcuses::note_flag_store(const Access& access) {
  finished_reads_.raise(block_.linear_index(), order_.floors_of(access.warp.index()).block);
  launch_.finished_reads.on_store(access, finished_reads_);
}

AccessMode RaceExcuses::mode_at(uint32_t place) {
  const auto [entry, is_new] = modes_.try_emplace(place);
  if (is_new) entry->second = places()[place].mode;
  return entry->second;
}

SwappedBytes& RaceExcuses::swapped_bytes_in(const machine::Region& region) {
  return region.space == machine::Space::shared ? swapped_shared_bytes_ : launch_.swapped_bytes;
}

// This is where Exemption::volatile_global and Exemption::volatile_shared_flag end.
bool RaceExcuses::misuses_volatile(const Access& access, const Conflict& conflict, uint64_t shadow_start) {
  const AccessMode earlier = mode_at(conflict.earlier.place());
  // An update whose result is used may be no more than a poll.
  const bool may_lose_update =
      access.mode.stores_back && earlier.action == Action::update && !earlier.is_result_used;
  if (earlier.ordering != Ordering::volatile_ && !may_lose_update) return false;
  if (!access.mode.stores_back && changes_nothing(access, conflict)) return false;

  const uint32_t warp = access.warp.index();
  // Volatile data bypasses the cache that an acquire would have to empty, so a release alone hands it over.
  if (order_.precedes_next_fence(conflict.epoch, warp, conflict.lane)) return false;
  const bool was_seen = conflict.earlier.spread() == Record::observed;
  if (was_seen && !access.mode.stores_back && order_.has_acquired(warp, conflict.lane)) return false;
  // Another worker's write can land between the check of a poll and its load, and is then seen but not
  // marked.
  const bool may_have_been_seen =
      was_seen || (block_.launch().has_rivals() && conflict.epoch.block() != block_.linear_index());
  return !may_have_been_seen ||
         !order_.follows_poll(shadow_start + conflict.word_offset, warp, conflict.lane, true);
}

bool RaceExcuses::is_unchanged_after_flag(const Access& access, Record record, const Conflict& conflict) {
  const bool reads = !record.is_write();
  if (!(reads ? access.mode : mode_at(conflict.earlier.place())).is_read_only) return false;
  return launch_.unchanged_bytes.contains(access.region->address + conflict.word_offset, conflict.bytes,
                                          reads ? conflict.epoch.block() : block_.linear_index(),
                                          (reads ? conflict.earlier : record).place());
}

bool RaceExcuses::is_beside_narrow_atomic(const Access& access, Record record, const Conflict& conflict) {
  const auto is_load_of_byte = [](AccessMode mode) {
    return mode.action == Action::read && mode.size == 2 && mode.ordering >= Ordering::relaxed;
  };
  const AccessMode earlier = mode_at(conflict.earlier.place());
  if (is_part_of(earlier, conflict.earlier, access.mode)) {
    if (access.mode.effect != machine::Effect::compares) return is_load_of_byte(access.mode);
    const uint32_t swapped = SwappedBytes::of_lane(access, conflict.lane);
    return SwappedBytes::is_narrow(swapped) && (swapped & conflict.bytes) == 0;
  }
  if (!is_part_of(access.mode, record, earlier)) return false;
  if (earlier.effect != machine::Effect::compares) return is_load_of_byte(earlier);
  const auto swaps = swapped_bytes_in(*access.region).at(access.region->address + conflict.word_offset);
  return swaps && machine::lanes_where(conflict.bytes, [&](int byte) {
                    const std::optional<Epoch>& swap = (*swaps)[byte];
                    return swap && !order_.precedes(*swap, access.warp.index(), conflict.lane);
                  }) == 0;
}

std::optional<RaceExcuses::PossibleGuess> RaceExcuses::possible_guess(const Access& access, Record record,
                                                                      const Conflict& conflict) {
  if (!guesses_ || record.is_write() == conflict.earlier.is_write()) return std::nullopt;
  const AccessMode earlier = mode_at(conflict.earlier.place());
  const auto [read, write] =
      record.is_write() ? std::pair(conflict.earlier, record) : std::pair(record, conflict.earlier);
  const auto [read_mode, write_mode] =
      record.is_write() ? std::pair(earlier, access.mode) : std::pair(access.mode, earlier);
  const bool is_atomic_or_neighbour =
      write.strength() >= Strength::block || is_part_of(write_mode, write, read_mode);
  if (!is_atomic_or_neighbour || read_mode.size == 0) return std::nullopt;
  return PossibleGuess{read.place(), Guesses::word_bit(conflict.word_offset, read_mode.size)};
}

std::optional<Exemption> RaceExcuses::exemption_for_replicas(const Access& access, Record record,
                                                             const Conflict& conflict) {
  const report::LaunchLabels* labels = block_.launch().config().labels.get();
  if (labels == nullptr || !labels->replicates || conflict.epoch.block() != block_.linear_index())
    return std::nullopt;
  const bool is_shared = access.region->space == machine::Space::shared;
  if (are_non_atomic_stores(record, conflict) && record.place() == conflict.earlier.place() &&
      (is_shared || changes_nothing(access, conflict)))
    return Exemption::replicated_store;
  if (is_shared || record.is_write() == conflict.earlier.is_write()) return std::nullopt;
  const uint32_t own = access.warp.index() * machine::kWarpSize + conflict.lane;
  const uint32_t other = conflict.epoch.warp % 32 * machine::kWarpSize + conflict.epoch.lane;
  if (record.is_write() && own / machine::kWarpSize == other / machine::kWarpSize)
    return Exemption::overwrite_within_warp;
  const bool is_discarded = record.is_write()
                                ? launch_.replicas.is_discarded(places()[conflict.earlier.place()], other)
                                : launch_.replicas.is_discarded(places()[record.place()], own);
  return is_discarded ? std::optional(Exemption::discarded_replica) : std::nullopt;
}

std::optional<Exemption> RaceExcuses::exemption_for(const Access& access, Record record,
                                                    const Conflict& conflict) {
  assert(record.is_write() || conflict.earlier.is_write());
  if (access.region == &block_.shared_regions()[machine::Kernel::kReservedShared])
    return Exemption::reserved_shared_memory;
  if (conflict.are_atomic) return std::nullopt;
  if (const auto exemption = exemption_for_replicas(access, record, conflict)) return exemption;
  if (are_non_atomic_stores(record, conflict) && changes_nothing(access, conflict))
    return Exemption::same_value_stores;
  if (is_beside_narrow_atomic(access, record, conflict)) return Exemption::neighbours_of_narrow_atomic;
  if (!conflict.earlier.is_write() && conflict.epoch.time < finished_reads_.at(conflict.epoch.block()))
    return Exemption::overwrite_after_flag;
  if (is_unchanged_after_flag(access, record, conflict)) return Exemption::unchanged_after_flag;
  const std::optional<PossibleGuess> guess = possible_guess(access, record, conflict);
  if (guess && (places().guessed_words(guess->place) & guess->word_bit) != 0)
    return Exemption::guess_before_swap;
  return std::nullopt;
}

std::optional<Doubt> RaceExcuses::doubt_about_guess(const Access& access, Record record,
                                                    const Conflict& conflict) {
  const std::optional<PossibleGuess> guess = possible_guess(access, record, conflict);
  if (!guess) return std::nullopt;
  return Doubt{
      hash_of(Exemption::guess_before_swap, guess->place, guess->word_bit), [&all = places(), read = *guess] {
        return (all.guessed_words(read.place) & read.word_bit) == 0 ? Verdict::stands : Verdict::excused;
      }};
}

std::optional<Doubt> RaceExcuses::doubt_about_stores(const Access& access, Record record,
                                                     const Conflict& conflict, bool is_same_value) {
  if (!are_non_atomic_stores(record, conflict) || access.mode.stores_back) return std::nullopt;
  const machine::Region& region = *access.region;
  const uint64_t stores = hash_of(record.place(), conflict.earlier.place(), is_same_value);
  if (region.space == machine::Space::shared) {
    const uint64_t race = hash_of(Exemption::unread_shared_stores, stores, region.address);
    unread_stores_.add(region.position + conflict.word_offset, conflict.bytes, race);
    return Doubt{race, [&read = launch_.read_store_races, race] {
                   return read.contains(race) ? Verdict::stands : Verdict::excused;
                 }};
  }
  // The host's reads are not seen once it has waited.
  if (region.allocation == nullptr || region.allocation->is_host_visible()) return std::nullopt;
  const uint64_t race =
      hash_of(Exemption::unread_global_stores, stores, hash_of_pointer(&block_.launch().kernel()),
              hash_of_pointer(region.variable), hash_of_stack(region.allocation->made_at));
  launch_.spare_slots.add(region.address + conflict.word_offset, conflict.bytes, race);
  return Doubt{race, [&slots = launch_.spare_slots, race] { return slots.verdict_on(race); }};
}

}  // namespace warpcheck::detect
