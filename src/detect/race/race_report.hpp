#pragma once

#include "detect/race/places.hpp"
#include "detect/race/word_check.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Some lanes of one access that race with accesses from one earlier place.
struct Race {
  Lanes lanes = 0;
  Conflict conflict;    // The first lane's.
  uint64_t offset = 0;  // In the region.
  Strength strength = Strength::weak;
  bool is_same_value = false;
  bool has_narrow_ordering = false;  // The launch has fenced, released or acquired at block scope.
};

void report_race(const machine::Access& access, const Race& race, const AccessPlace& earlier,
                 Reporter& reporter, Targets& targets);
// Has the finding of a race just reported name this line too.
void report_racing_line(const machine::Access& access, const Race& race, const AccessPlace& line,
                        Reporter& reporter);

}  // namespace warpcheck::detect
