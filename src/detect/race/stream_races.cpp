#include "detect/race/stream_races.hpp"

#include <cassert>
#include <ranges>

#include "detect/race/stream_race_report.hpp"

namespace warpcheck::detect {
namespace {

constexpr size_t kMostOperationsOnTimeline = 256;
constexpr size_t kMostTouches = size_t{1} << 19;
// Without a limit, many streams that all write one word would take time for every pair of them.
constexpr size_t kMostRacesOfOperation = 16;

}  // namespace

void StreamRaces::add(StreamOperation operation, const StreamClock& past) {
  touches_ += operation.footprint.size();
  while (!frontier_.empty() && operation.position.clock.includes(frontier_.back())) frontier_.pop_back();
  if (!frontier_.empty()) find_races(operation);
  const StreamEpoch epoch = operation.position.epoch;
  frontier_.push_back(epoch);
  forget_past(past);

  operations_.emplace(next_number_, std::move(operation));
  std::deque<uint64_t>& timeline = numbers_by_timeline_[epoch.timeline];
  timeline.push_back(next_number_++);
  while (timeline.size() > kMostOperationsOnTimeline || (touches_ > kMostTouches && timeline.size() > 1))
    forget_oldest_on(epoch.timeline);
}

void StreamRaces::find_races(StreamOperation& operation) {
  for (auto next = operations_.lower_bound(first_unindexed_); next != operations_.end(); ++next)
    index_.insert(next->first, footprint_of(next->second));
  first_unindexed_ = next_number_;

  // Of each timeline, only the latest operation that conflicts is reported.
  struct RacingOperation {
    uint64_t number;
    Footprint::Overlap overlap;
  };
  std::map<uint64_t, RacingOperation> by_timeline;
  std::vector<const StreamClock*> signals;  // Those of the copies and fills whose flags it polled.
  index_.for_each_near(footprint_of(operation), [&](uint64_t number) {
    StreamOperation& earlier = operations_.at(number);
    // A kernel that has raised a flag for the host may end after the work that the host issued in answer.
    if (earlier.position.is_before(operation.position.clock) ||
        operation.position.is_before(earlier.position.clock))
      return true;
    const auto known = by_timeline.find(earlier.position.epoch.timeline);
    if (known != by_timeline.end() && known->second.number > number) return true;
    const auto overlap = operation.footprint.conflict_with(earlier.footprint);
    if (overlap && overlap->is_excused && !is_strict_) {
      if (earlier.kernel == nullptr) signals.push_back(&earlier.position.clock);
      reporter_.note_excused_race(hash_of_stack(operation.issued_at) + hash_of_stack(earlier.issued_at));
    } else if (overlap) {
      by_timeline.insert_or_assign(earlier.position.epoch.timeline, RacingOperation{number, *overlap});
    }
    return by_timeline.size() < kMostRacesOfOperation;
  });
  for (const auto& [timeline, race] : by_timeline) {
    const StreamOperation& earlier = operations_.at(race.number);
    // This is Exemption::copy_to_polled_flag too.
    const auto hands_over = [&](const StreamClock* signal) { return earlier.position.is_before(*signal); };
    if (!race.overlap.own->follows_acquire || std::ranges::none_of(signals, hands_over))
      report_stream_race(reporter_, memory_, operation, earlier, race.overlap);
  }
}

void StreamRaces::check_early_part(StreamOperation part, std::span<const StreamEpoch> overlapped) {
  for (const StreamEpoch epoch : overlapped) {
    for (const uint64_t number : std::views::reverse(numbers_by_timeline_[epoch.timeline])) {
      StreamOperation& earlier = operations_.at(number);
      if (earlier.position.epoch.count > epoch.count) continue;
      if (earlier.position.epoch.count < epoch.count) break;
      const auto overlap = part.footprint.conflict_with(footprint_of(earlier));
      if (overlap) report_stream_race(reporter_, memory_, part, earlier, *overlap);
    }
  }
}

std::optional<StreamPosition> StreamRaces::last_writer_of(uint64_t address, uint64_t size) {
  Footprint read;
  read.add_range(address, size, false);
  for (auto& [number, operation] : std::views::reverse(operations_)) {
    if (read.conflict_with(footprint_of(operation))) return operation.position;
  }
  return std::nullopt;
}

void StreamRaces::release_records(const StreamClock& past) {
  forget_past(past);
  for (auto next = operations_.lower_bound(first_with_records_); next != operations_.end(); ++next)
    footprint_of(next->second);
  first_with_records_ = next_number_;
}

Footprint& StreamRaces::footprint_of(StreamOperation& operation) {
  if (operation.records != nullptr) {
    operation.footprint = maker_.make(*std::exchange(operation.records, nullptr));
    touches_ += operation.footprint.size();
  }
  return operation.footprint;
}

// An old operation that the host never waits for must not keep later ones alive, so the newest is tried too.
void StreamRaces::forget_past(const StreamClock& past) {
  while (!operations_.empty()) {
    const StreamPosition& oldest = operations_.begin()->second.position;
    const StreamPosition& newest = operations_.rbegin()->second.position;
    if (oldest.is_before(past)) {
      forget_oldest_on(oldest.epoch.timeline);
    } else if (newest.is_before(past)) {
      forget_oldest_on(newest.epoch.timeline);
    } else {
      return;
    }
  }
}

void StreamRaces::forget_oldest_on(uint64_t timeline) {
  std::deque<uint64_t>& numbers = numbers_by_timeline_.at(timeline);
  const auto oldest = operations_.find(numbers.front());
  assert(oldest != operations_.end());
  numbers.pop_front();
  if (oldest->first < first_unindexed_) index_.erase(oldest->first, oldest->second.footprint);
  touches_ -= oldest->second.footprint.size();
  operations_.erase(oldest);
}

}  // namespace warpcheck::detect
