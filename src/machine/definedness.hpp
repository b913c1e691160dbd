// Carries definedness through registers. Each op's site names a rule for this, so no handler has to do it.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

// False if all of the op's operands are sure to be defined.
inline bool may_be_undefined(const Op& op, const Warp& warp) {
  return warp.frame().shadow.any() && warp.frame().shadow.may_concern(*op.site);
}

// The commonest rule, under which any undefined input spoils the whole of one result.
bool spoils_whole_result(const Site& site);

// The active lanes in which such a result is undefined, and why.
class Spoiling {
 public:
  void find(std::span<const Value> inputs, const Warp& warp) {
    lanes_ = 0;
    for (const Value& input : inputs) {
      const UndefinedBits* undefined = warp.frame().shadow.find(input.slot, warp.active() & ~lanes_);
      if (undefined == nullptr) continue;
      const uint64_t mask = bits_in(input.type);
      for (const int lane : EachLane(undefined->lanes & warp.active() & ~lanes_)) {
        origins_[lane] = undefined->origins[lane] | kComputed;
        if ((undefined->bits[lane] & mask) != 0) lanes_ |= lane_bit(lane);
      }
    }
  }

  void apply_to(Slot slot, const Warp& warp) const {
    warp.frame().shadow.define(slot, warp.active() & ~lanes_);
    if (lanes_ == 0) return;
    UndefinedBits& result = warp.frame().shadow.undefine(slot, lanes_);
    for (const int lane : EachLane(lanes_)) {
      result.bits[lane] = UINT64_MAX;
      result.origins[lane] = origins_[lane];
    }
  }

 private:
  Lanes lanes_;
  PerLane<Origin> origins_;
};

// Works out the shadow of the op's outputs from that of its inputs. Call it before the op runs.
void propagate_definedness(const Op& op, Warp& warp);

// Reports the active lanes in which the value is undefined, and returns them. The value then counts as
// defined, so that it is reported only once.
Lanes require_defined(const Op& op, Warp& warp, const Value& value, Use use);

}  // namespace warpcheck::machine
