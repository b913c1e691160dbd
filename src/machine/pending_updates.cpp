#include "machine/pending_updates.hpp"

#include <algorithm>

#include "machine/habit.hpp"

namespace warpcheck::machine {

bool can_be_pending(const Access& access) {
  return access.mode.effect == Effect::commutes && access.region->space == Space::global &&
         !access.region->allocation->is_host_visible();
}

class PendingUpdates::Watch final : public HabitWatch {
 public:
  Watch(const std::vector<Target>& targets, const Region* region) : targets_(targets), region_(region) {}

  bool admits(uint32_t /*warp*/, int64_t /*shift*/) override {
    return std::ranges::count(targets_, region_, &Target::region) == 0;
  }

 private:
  const std::vector<Target>& targets_;
  const Region* region_;
};

bool PendingUpdates::watch_habit(const Access& first, Habit& habit) {
  return first.region->space != Space::global || habit.add(std::make_unique<Watch>(targets_, first.region));
}

void PendingUpdates::begin(const Access& access) {
  if (std::ranges::count(targets_, access.region, &Target::region) != 0) return;
  if (targets_.size() == kMostTargets) flush();
  targets_.push_back({access.region, access.op.run});
  updates_.resize(kSlots);
}

void PendingUpdates::flush() {
  for (const uint16_t index : used_) {
    const Update update = std::exchange(updates_[index], {});
    update.apply(update.word, update.operand);
  }
  used_.clear();
  targets_.clear();
}

// Any other strong access may signal that the updates are done. Programs rely on that without a fence, since
// it works on GPUs.
void PendingUpdates::before_access(Access& access) {
  if (targets_.empty() || access.region->space != Space::global) return;
  const bool joins = can_be_pending(access);
  const auto is_at_odds = [&](const Target& target) {
    return target.region == access.region && (!joins || target.kind != access.op.run);
  };
  if ((access.mode.is_strong() && !joins) || std::ranges::any_of(targets_, is_at_odds)) flush();
}

}  // namespace warpcheck::machine
