// What the race checks of one launch's blocks have in common.
#pragma once

#include "detect/race/launch_footprint.hpp"

namespace warpcheck::detect {

struct RaceOptions {
  bool is_volatile_strict = false;

  // The rest is for tests, which compare the fast paths with the slow ones and with a model.
  bool takes_shortcuts = true;
  bool logs_inputs = true;
  // Hears of every word that races, by its offset in the access's region. Findings name only the first.
  std::function<void(const machine::Access&, uint64_t word_offset)> on_racing_word;
};

// What the strong writes to each word have released, by the word's address divided by four.
using ReleaseTable = std::unordered_map<uint64_t, ReleaseClocks>;

// For each block that has stored to a global flag, the time of its last barrier before that store. It serves
// Exemption::overwrite_after_flag. Every method may be called from any thread.
class FlagStores {
 public:
  void add(uint64_t block, uint32_t barrier_time) {
    const std::lock_guard lock(mutex_);
    barrier_times_[block] = barrier_time;
  }

  // Whether the read's block went on to pass a barrier and then store to a flag.
  bool has_one_after(const Epoch& read) {
    const std::lock_guard lock(mutex_);
    const auto found = barrier_times_.find(read.block());
    return found != barrier_times_.end() && read.time < found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, uint32_t> barrier_times_;
};

struct LaunchRaces : machine::Attachment {
  explicit LaunchRaces(std::shared_ptr<LaunchRecords> own) : records(std::move(own)) {}

  std::shared_ptr<LaunchRecords> records;
  // A worker holds this throughout a strong access to global memory, so that a value and the clocks that it
  // released change together.
  std::mutex release_mutex;
  ReleaseTable global_releases;
  FlagStores flag_stores;
  // Some thread has fenced, released or acquired at block scope. A report offers that as the likely cause.
  std::atomic<bool> has_block_scope_ordering = false;
};

}  // namespace warpcheck::detect
