#include "detect/race/spare_slots.hpp"

namespace warpcheck::detect {
namespace {

// A race on more than this is no use of a spare slot.
constexpr size_t kMostSpareWords = 1024;

}  // namespace

void SpareSlots::add(uint64_t word_address, uint32_t bytes, uint64_t race) {
  const std::lock_guard lock(mutex_);
  State& state = races_[race];
  if (state == State::read) return;
  words_.add(word_address, bytes, race);
  if (words_.size() > kMostSpareWords) forget_freed();
  state = words_.size() > kMostSpareWords ? State::read : State::unread;
  update_bounds();
}

void SpareSlots::take(const machine::Access& access, bool is_read) {
  const uint64_t begin = begin_.load(std::memory_order_relaxed);
  const uint64_t end = end_.load(std::memory_order_relaxed);
  if (access.region->address >= end || access.region->address + access.region->size <= begin) return;
  for (const int lane : machine::EachLane(access.lanes)) {
    const uint64_t address = access.region->address + access.offsets[lane];
    if (address >= end || address + access.mode.size <= begin) continue;
    const std::lock_guard lock(mutex_);
    take(address, access.mode.size, access.used_bytes(), is_read);
  }
}

void SpareSlots::take(uint64_t address, uint32_t size, uint32_t bytes, bool is_read) {
  words_.take(address, size, bytes, [&](uint64_t race) {
    if (is_read) races_[race] = State::read;
  });
}

void SpareSlots::forget_freed() {
  words_.forget_if([&](uint64_t word, uint64_t /*race*/) {
    const machine::Allocation* allocation = memory_.find(word);
    return allocation == nullptr || allocation->is_freed;
  });
}

void SpareSlots::update_bounds() {
  begin_ = words_.empty() ? 0 : words_.first_position();
  end_ = words_.empty() ? 0 : words_.last_position() + 4;
}

Verdict SpareSlots::verdict_on(uint64_t race) const {
  return races_.at(race) == State::read ? Verdict::stands : Verdict::open;
}

// Reads go first, since a transfer that both reads and writes a byte does so in that order.
void SpareSlots::note_transfer(Footprint& footprint) {
  if (races_.empty()) return;
  for (const bool is_read : {true, false}) {
    bool has_touched = false;
    for (const Touch& touch : footprint.sorted_touches()) {
      if (touch.is_write == is_read) continue;
      has_touched = true;
      for (const uint64_t word : words_.positions_in(touch.address / 4 * 4, touch.end))
        take(word, 4, touch.bytes[word % kLineSize / 64] >> word % 64 & 0xF, is_read);
    }
    for (auto& [race, state] : races_) {
      if (is_read && has_touched && state == State::unread) state = State::passed_over;
    }
  }
  report_read();
}

void SpareSlots::assume_all_read() {
  for (auto& [race, state] : races_) state = State::read;
}

// A race whose own launch is still running is left to the verdict at the end of that launch.
void SpareSlots::report_read() {
  if (races_.empty()) return;
  for (const auto& [race, state] : races_) {
    if (state == State::read) reporter_.settle_open_race(race, true);
  }
  words_.forget_if([&](uint64_t /*word*/, uint64_t race) { return races_.at(race) == State::read; });
  update_bounds();
}

void SpareSlots::settle_all() {
  for (const auto& [race, state] : races_) reporter_.settle_open_race(race, state != State::passed_over);
}

}  // namespace warpcheck::detect
