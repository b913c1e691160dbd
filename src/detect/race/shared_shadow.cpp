#include "detect/race/shared_shadow.hpp"

namespace warpcheck::detect {

bool SharedShadow::log_and_screen(PostponedArray& array, const machine::Region& region,
                                  const WarpAccess& checked, const machine::Offsets& offsets,
                                  const HappensBefore& order) {
  using Stage = PostponedArray::Stage;
  if (array.stage() == Stage::checked) return false;
  const bool needs_screen = array.needs_screen_for(checked);
  if ((array.has_room() || array.grow(budget_)) &&
      (!needs_screen || array.screen(region, checked, offsets, order, packing_))) {
    array.log(checked, order.floors_of(checked.warp), offsets);
    return true;
  }
  array.replay(of(region), {.most_peers = most_peers_, .takes_shortcuts = true, .takes_locks = false});
  return false;
}

}  // namespace warpcheck::detect
