#include "detect/race/shared_shadow.hpp"

namespace warpcheck::detect {

bool SharedShadow::postpone(const machine::Access& access, const WarpAccess& checked,
                            const HappensBefore& order) {
  using Stage = PostponedArray::Stage;
  if (!postpones_) return false;
  PostponedArray& array = array_of(*access.region);
  if (array.stage() == Stage::checked) return false;
  const bool needs_screen = array.stage() == Stage::screened || checked.record.is_write();
  if ((array.has_room() || array.grow(room_for_logs_)) &&
      (!needs_screen || array.screen(access, checked, order, packing_))) {
    array.log(checked, order.floors_of(checked.warp), access.offsets);
    return true;
  }
  array.replay(of(*access.region),
               {.most_peers = most_peers_, .takes_shortcuts = true, .takes_locks = false});
  return false;
}

}  // namespace warpcheck::detect
