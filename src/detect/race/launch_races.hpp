// What the race checks of one launch's blocks have in common.
#pragma once

#include "detect/race/finished_reads.hpp"
#include "detect/race/global_releases.hpp"
#include "detect/race/launch_footprint.hpp"
#include "detect/race/replicas.hpp"
#include "detect/race/spare_slots.hpp"
#include "detect/race/swapped_bytes.hpp"
#include "detect/race/unawaited_stores.hpp"
#include "detect/race/unchanged_bytes.hpp"

namespace warpcheck::detect {

struct RaceOptions {
  bool is_volatile_strict = false;
  bool is_strict = false;  // No conflict is excused.

  // The rest is for tests, which compare the fast paths with the slow ones and with a model.
  bool takes_shortcuts = true;
  bool logs_inputs = true;
  bool excuses_unread_stores = true;
  // Hears of every word that races, by its offset in the access's region. Findings name only the first.
  std::function<void(const machine::Access&, uint64_t word_offset)> on_racing_word;
};

// The races between stores to shared memory whose result some thread has read. Every method may be called
// from any thread.
class ReadStoreRaces {
 public:
  void add(uint64_t race) {
    const std::lock_guard lock(mutex_);
    races_.insert(race);
  }
  bool contains(uint64_t race) {
    const std::lock_guard lock(mutex_);
    return races_.contains(race);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<uint64_t> races_;
};

struct LaunchRaces : machine::Attachment {
  LaunchRaces(std::shared_ptr<LaunchRecords> own, SpareSlots& slots)
      : records(std::move(own)), spare_slots(slots) {}

  std::shared_ptr<LaunchRecords> records;
  SpareSlots& spare_slots;                          // These outlive the launch.
  std::unique_ptr<GlobalReleases> global_releases;  // Null unless the kernel orders memory.
  FinishedReads finished_reads;
  UnchangedBytes unchanged_bytes;
  SwappedBytes swapped_bytes;  // Of global memory.
  ReadStoreRaces read_store_races;
  Replicas replicas;
  StoresInFlight stores_in_flight;
  // Some thread has fenced, released or acquired at block scope. A report offers that as the likely cause.
  std::atomic<bool> has_block_scope_ordering = false;
};

}  // namespace warpcheck::detect
