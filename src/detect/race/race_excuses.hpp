// Decides which exemption, if any, covers a conflict that one block has found. exemptions.hpp has the
// reasons.
#pragma once

#include "detect/race/exemptions.hpp"
#include "detect/race/guesses.hpp"
#include "detect/race/launch_races.hpp"
#include "detect/race/unread_stores.hpp"

namespace warpcheck::detect {

class RaceExcuses {
 public:
  RaceExcuses(const machine::Block& block, LaunchRaces& launch, const HappensBefore& order);

  void on_start();

  // While this is true, `note_access` must see every access before it is checked.
  bool needs_accesses() const { return guesses_ || !unread_stores_.empty(); }
  void note_access(const machine::Access& access, Record record);
  // For a write to shared memory that conflicted with nothing.
  void note_clean_write(const machine::Access& access) {
    if (!unread_stores_.empty()) unread_stores_.take(access, [](uint64_t /*race*/) {});
  }
  // The same two for global memory, where another block or an earlier launch may have left the race.
  bool needs_global_accesses() const { return launch_.spare_slots.is_watching(); }
  void note_global_read(const machine::Access& access) {
    if (launch_.spare_slots.is_watching()) launch_.spare_slots.note_read(access);
  }
  void note_clean_global_write(const machine::Access& access) {
    if (launch_.spare_slots.is_watching()) launch_.spare_slots.note_replaced(access);
  }
  // In a kernel with read-only loads, this must see every store to global memory before it is checked.
  void note_global_access(const machine::Access& access, Record record) {
    if (record.is_plain_store() && needs_plain_stores()) launch_.unchanged_bytes.add(access, record.place());
  }
  bool needs_plain_stores() const { return !finished_reads_.empty(); }
  // These must see the strong loads and stores of global memory, a store before it is made and a load after.
  void note_flag_store(const machine::Access& access);
  void note_flag_load(const machine::Access& access) {
    launch_.finished_reads.on_load(access, finished_reads_);
  }

  // The rest must be asked before the access is carried out, while memory still holds the old value.

  // For a volatile store's conflict with a write that it is atomic with. It is a race if `volatile` was made
  // to do more than pass a flag.
  bool misuses_volatile(const machine::Access& access, const Conflict& conflict, uint64_t shadow_start);
  std::optional<Exemption> exemption_for(const machine::Access& access, Record record,
                                         const Conflict& conflict);
  // For a conflict that has no exemption yet, or that of Exemption::same_value_stores.
  std::optional<Doubt> doubt_about_guess(const machine::Access& access, Record record,
                                         const Conflict& conflict);
  std::optional<Doubt> doubt_about_stores(const machine::Access& access, Record record,
                                          const Conflict& conflict, bool is_same_value);

 private:
  // A read that Exemption::guess_before_swap would cover if a swap followed it.
  struct PossibleGuess {
    uint32_t place;
    uint32_t word_bit;
  };

  Places& places() const { return launch_.records->places; }
  machine::AccessMode mode_at(uint32_t place);
  SwappedBytes& swapped_bytes_in(const machine::Region& region);
  std::optional<PossibleGuess> possible_guess(const machine::Access& access, Record record,
                                              const Conflict& conflict);
  std::optional<Exemption> exemption_for_replicas(const machine::Access& access, Record record,
                                                  const Conflict& conflict);
  bool is_unchanged_after_flag(const machine::Access& access, Record record, const Conflict& conflict);
  bool is_beside_narrow_atomic(const machine::Access& access, Record record, const Conflict& conflict);

  const machine::Block& block_;
  LaunchRaces& launch_;
  const HappensBefore& order_;
  std::optional<Guesses> guesses_;  // For a kernel that compares and swaps.
  SwappedBytes swapped_shared_bytes_;
  UnreadStores unread_stores_;
  VectorClock finished_reads_;  // What this block has learned, as FinishedReads has it.
  std::unordered_map<uint32_t, machine::AccessMode> modes_;  // By place, since Places takes a lock.
};

}  // namespace warpcheck::detect
