// What the race check does for the accesses of a habit: it logs them, or adds them to sketches. Any access
// that may conflict is refused, and so is checked in the usual way.
#pragma once

#include "detect/race/global_shadow.hpp"
#include "detect/race/race_excuses.hpp"
#include "detect/race/shared_shadow.hpp"
#include "machine/habit.hpp"

namespace warpcheck::detect {

// The parts of a block's RaceWatch that its habits use.
struct HabitContext {
  const machine::Block& block;
  const HappensBefore& order;
  const bool& has_rare_checks;
  const RaceExcuses& excuses;
  SharedShadow& shared;
  GlobalShadow& global;
};

// These return false if the habit's accesses have to be seen one by one. The record has no epoch.
bool watch_shared_habit(const HabitContext& context, const machine::Access& first, const WarpAccess& checked,
                        machine::Habit& habit);
bool watch_global_habit(const HabitContext& context, const machine::Access& first, const WarpAccess& checked,
                        machine::Habit& habit);

}  // namespace warpcheck::detect
