#include "detect/race/stream_races.hpp"

#include <cassert>
#include <ranges>

#include "detect/race/stream_race_report.hpp"

namespace warpcheck::detect {
namespace {

constexpr size_t kRecentOperationsOnTimeline = 256;
constexpr size_t kMostTouches = size_t{1} << 19;
constexpr size_t kTouchesForOperation = 64;  // So an operation that touches little counts too.
// Without a limit, many streams that all write one word would take time for every pair of them.
constexpr size_t kMostRacesOfOperation = 16;

}  // namespace

void StreamRaces::add(StreamOperation operation, const StreamClock& past) {
  touches_ += kTouchesForOperation + operation.footprint.size();
  while (!frontier_.empty() && operation.position.clock.includes(frontier_.back())) frontier_.pop_back();
  if (!frontier_.empty()) find_races(operation);
  const StreamEpoch epoch = operation.position.epoch;
  frontier_.push_back(epoch);
  forget_past(past);

  operations_.emplace(next_number_, std::move(operation));
  std::deque<uint64_t>& timeline = numbers_by_timeline_[epoch.timeline];
  timeline.push_back(next_number_++);
  if (timeline.size() > kRecentOperationsOnTimeline) {
    const uint64_t number = timeline.front();
    timeline.pop_front();
    if (number < first_unindexed_) index_.erase(number, operations_.at(number).footprint);
    backlogs_[epoch.timeline].numbers.push_back(number);
  }
  while (touches_ > kMostTouches && (timeline.size() > 1 || backlogs_.contains(epoch.timeline)))
    forget_oldest_on(epoch.timeline);
}

std::vector<uint64_t> StreamRaces::conflicts_of(StreamOperation& operation) {
  for (auto next = operations_.lower_bound(first_unindexed_); next != operations_.end(); ++next) {
    if (next->first >= numbers_by_timeline_.at(next->second.position.epoch.timeline).front())
      index_.insert(next->first, footprint_of(next->second));
  }
  first_unindexed_ = next_number_;

  std::vector<uint64_t> numbers;
  std::set<uint64_t> racing_timelines;
  const auto visit = [&](uint64_t number) {
    StreamOperation& earlier = operations_.at(number);
    // A kernel that has raised a flag for the host may end after the work that the host issued in answer.
    if (earlier.position.is_before(operation.position.clock) ||
        operation.position.is_before(earlier.position.clock))
      return true;
    if (const auto overlap = operation.footprint.conflict_with(earlier.footprint)) {
      numbers.push_back(number);
      if (!overlap->is_excused || is_strict_) racing_timelines.insert(earlier.position.epoch.timeline);
    }
    return racing_timelines.size() < kMostRacesOfOperation;
  };
  index_.for_each_near(footprint_of(operation), visit);
  for (auto& [timeline, backlog] : backlogs_) {
    if (racing_timelines.contains(timeline) ||
        operations_.at(backlog.numbers.back()).position.is_before(operation.position.clock))
      continue;
    bring_up_to_date(backlog);
    backlog.index.for_each_near(operation.footprint, visit);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

// Whatever races with an operation also races with a later one on its timeline that touched the same bytes.
void StreamRaces::bring_up_to_date(Backlog& backlog) {
  for (; backlog.indexed < backlog.numbers.size(); ++backlog.indexed) {
    const uint64_t number = backlog.numbers[backlog.indexed];
    Footprint& footprint = footprint_of(operations_.at(number));
    backlog.index.insert(number, footprint);
    const auto [latest, is_new] = backlog.latest_by_digest.try_emplace(footprint.digest(), number);
    if (is_new) continue;
    const uint64_t replaced = std::exchange(latest->second, number);
    Footprint& repeated = operations_.at(replaced).footprint;
    backlog.index.erase(replaced, repeated);
    touches_ -= std::exchange(repeated, {}).size();
  }
}

void StreamRaces::find_races(StreamOperation& operation) {
  std::set<uint64_t> reported_timelines;    // Of each, only the latest operation that races is reported.
  std::vector<const StreamClock*> signals;  // Those of the copies and fills whose flags it polled.
  for (const uint64_t number : conflicts_of(operation)) {
    StreamOperation& earlier = operations_.at(number);
    if (reported_timelines.contains(earlier.position.epoch.timeline)) continue;
    const bool is_signalled = std::ranges::any_of(
        signals, [&](const StreamClock* signal) { return earlier.position.is_before(*signal); });
    const auto overlap = operation.footprint.conflict_with(earlier.footprint, is_signalled);
    if (overlap && overlap->is_excused && !is_strict_) {
      if (earlier.kernel == nullptr && !is_signalled) signals.push_back(&earlier.position.clock);
      reporter_.note_excused_race(hash_of_stack(operation.issued_at) + hash_of_stack(earlier.issued_at));
    } else if (overlap) {
      reported_timelines.insert(earlier.position.epoch.timeline);
      report_stream_race(reporter_, memory_, operation, earlier, *overlap);
    }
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
  const auto backlog = backlogs_.find(timeline);
  std::deque<uint64_t>& numbers =
      backlog != backlogs_.end() ? backlog->second.numbers : numbers_by_timeline_.at(timeline);
  const auto oldest = operations_.find(numbers.front());
  assert(oldest != operations_.end());
  numbers.pop_front();
  const uint64_t number = oldest->first;
  Footprint& footprint = oldest->second.footprint;
  if (backlog == backlogs_.end()) {
    if (number < first_unindexed_) index_.erase(number, footprint);
  } else if (numbers.empty()) {
    backlogs_.erase(backlog);
  } else if (Backlog& rest = backlog->second; rest.indexed > 0) {
    --rest.indexed;
    rest.index.erase(number, footprint);
    const auto latest = rest.latest_by_digest.find(footprint.digest());
    if (latest != rest.latest_by_digest.end() && latest->second == number)
      rest.latest_by_digest.erase(latest);
  }
  touches_ -= kTouchesForOperation + footprint.size();
  operations_.erase(oldest);
}

}  // namespace warpcheck::detect
