#include "machine/habits.hpp"

#include <algorithm>

#include "machine/habit.hpp"

namespace warpcheck::machine {
namespace {

constexpr size_t kMostHabits = 2048;
// A habit is kept if it has been used this often by the time that it has missed this often.
constexpr uint16_t kTrial = 16;
constexpr uint16_t kMostPatience = 2048;

// Null if an observer has to see each access.
std::unique_ptr<Habit> habit_from(const Access& access, const Reach& reach) {
  if (access.region->space == Space::local) return nullptr;
  using enum AccessEvent;
  const bool reads = access.mode.action == Action::read;
  const auto& before = access.owner->observers_of(reads ? before_read : before_write);
  const auto& after = access.owner->observers_of(reads ? after_read : after_write);
  auto habit = std::make_unique<Habit>(access, reach);
  const auto agrees = [&](BlockObserver* observer) { return observer->watch_habit(access, *habit); };
  const auto has_agreed_or_agrees = [&](BlockObserver* observer) {
    return std::ranges::count(before, observer) != 0 || agrees(observer);
  };
  if (!std::ranges::all_of(before, agrees) || !std::ranges::all_of(after, has_agreed_or_agrees))
    return nullptr;
  return habit;
}

}  // namespace

Habit::Habit(const Access& first, const Reach& reach)
    : op_(&first.op),
      trail_(first.warp.frame().trail),
      is_freed_(reach.is_freed),
      region_(first.region),
      data_(first.region->data + first.offsets.base),
      is_narrow_(first.mode.is_narrow_address),
      pattern_(first.pattern),
      offsets_(first.offsets) {
  const auto [lowest, highest] = std::ranges::minmax(offsets_.from_base);
  room_below_ = lowest;
  room_ = reach.last - (highest - lowest);
  // A load may have overwritten its own address, so that is worked out again.
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const uint64_t address = reach.begin + offsets_.from_base[lane] - first.op.immediate;
    if (is_narrow_) {
      narrow_[lane] = address;
    } else {
      wide_[lane] = address;
    }
  }
}

bool Habit::add(std::unique_ptr<HabitWatch> watch) {
  auto* const vacant = std::ranges::find(watches_, nullptr, &std::unique_ptr<HabitWatch>::get);
  if (vacant + 1 == watches_.end()) return false;
  *vacant = std::move(watch);
  return true;
}

bool Habit::add_holder_of_locks(std::unique_ptr<HabitWatch> watch) {
  return std::exchange(holder_, std::move(watch)) == nullptr;
}

Habits::Habits(size_t op_count, uint32_t patience)
    : fresh_{nullptr, 0, static_cast<uint16_t>(patience), static_cast<uint16_t>(patience)},
      entries_(std::bit_ceil(std::min(op_count, kMostHabits)), fresh_),
      mask_(entries_.size() - 1) {}

Habits::~Habits() = default;

void Habits::forget() {
  if (owned_.empty()) return;
  owned_.clear();
  std::ranges::fill(entries_, fresh_);
}

// An op whose habits fail waits longer each time before it gets another.
void Habits::review(Entry& entry, const Access& access, const Reach& reach) {
  if (fresh_.patience == 0) return;
  entry.misses = 0;
  if (entry.habit != nullptr && entry.habit->take_count_of_uses() >= kTrial) {
    entry.patience = fresh_.patience;
    return;
  }
  owned_.resize(entries_.size());
  std::unique_ptr<Habit>& habit = owned_[&entry - entries_.data()];
  habit = habit == nullptr ? habit_from(access, reach) : nullptr;
  entry.habit = habit.get();
  if (habit == nullptr) entry.patience = std::min<uint16_t>(2 * entry.patience, kMostPatience);
  entry.review_at = habit != nullptr ? kTrial : entry.patience;
}

}  // namespace warpcheck::machine
