// Gathers the races of one access, and turns them into findings.
#pragma once

#include "detect/race/race_excuses.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// The lanes of one access that race with accesses from one earlier place.
struct Race {
  Lanes lanes = 0;
  Record record;        // Of the later access.
  Conflict conflict;    // The first lane's.
  uint64_t offset = 0;  // The first lane's, in the region.
  bool is_same_value = false;
  bool has_block_scope_ordering = false;  // As LaunchRaces had it at the time.
  std::optional<Doubt> doubt;
};

report::RaceWidth width_of(const machine::Access& access, const Conflict& conflict);

class RaceFindings {
 public:
  RaceFindings(const LaunchRaces& launch, Reporter& reporter, Targets& targets)
      : launch_(launch), reporter_(reporter), targets_(targets) {}

  bool has_unreported() const { return !races_.empty(); }
  // A race between stores of the same value is only a warning.
  void add(const machine::Access& access, Record record, const Conflict& conflict, bool is_same_value,
           std::optional<Doubt> doubt = {});
  void add_excused(const machine::Access& access);
  // This is slow, so it is called once the access has let go of its locks.
  [[gnu::noinline]] void report(const machine::Access& access);

 private:
  void report_race(const machine::Access& access, const Race& race);
  void list_racing_place(const machine::Access& access, const Race& race, uint32_t place);

  const LaunchRaces& launch_;
  Reporter& reporter_;
  Targets& targets_;
  std::vector<Race> races_;
  std::unordered_set<uint64_t> listed_places_;  // Hashes of those already given as "also racing".
  const machine::Region* last_excused_ = nullptr;
};

}  // namespace warpcheck::detect
