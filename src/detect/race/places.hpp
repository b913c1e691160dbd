// Numbers the places in a kernel that access memory, so that a record needs only a few bits to name its
// place.
#pragma once

#include "detect/race/record.hpp"
#include "detect/reporter.hpp"

namespace warpcheck::detect {

struct AccessPlace {
  std::vector<const machine::Site*> stack;
  machine::AccessMode mode;
  uint64_t source_line = 0;  // As `line_of` gives it.
};

// Every method may be called from any thread.
class Places {
 public:
  // Once the numbers run out, a place is given 0, which has no stack.
  [[gnu::noinline]] uint32_t number_of(const machine::Access& access) {
    const uint64_t line = line_of(access.place());
    const machine::AccessMode& mode = access.mode;
    const std::lock_guard lock(mutex_);
    const uint64_t key = hash_of(line, mode.action, mode.ordering, mode.scope, mode.size, mode.effect,
                                 mode.is_result_used, mode.is_read_only, mode.is_bulk);
    if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
    if (places_.size() == Record::kMostPlaces) return 0;
    places_.push_back({access.place().stack(), mode, line});
    return numbers_[key] = places_.size() - 1;
  }

  // These two keep the reads that Exemption::guess_before_swap covers, with a bit for each word of the load.
  void mark_as_guess(uint32_t number, uint32_t words) {
    const std::lock_guard lock(mutex_);
    guesses_[number] |= words;
  }
  uint32_t guessed_words(uint32_t number) {
    const std::lock_guard lock(mutex_);
    const auto found = guesses_.find(number);
    return found != guesses_.end() ? found->second : 0;
  }

  const AccessPlace& operator[](uint32_t number) {
    const std::lock_guard lock(mutex_);
    assert(number < places_.size());
    return places_[number];
  }

 private:
  std::mutex mutex_;
  std::deque<AccessPlace> places_{1};
  std::unordered_map<uint64_t, uint32_t> numbers_;
  std::unordered_map<uint32_t, uint32_t> guesses_;
};

}  // namespace warpcheck::detect
