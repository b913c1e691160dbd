// Carries definedness through registers. Each op's site names a rule for this, so no handler has to do it.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

// False if all of the op's operands are sure to be defined.
inline bool may_be_undefined(const Op& op, const Warp& warp) {
  return warp.frame().shadow.any() && warp.frame().shadow.may_concern(*op.site);
}

// Works out the shadow of the op's outputs from that of its inputs. Call it before the op runs.
void propagate_definedness(const Op& op, Warp& warp);

// Reports the active lanes in which the value is undefined, and returns them. The value then counts as
// defined, so that it is reported only once.
Lanes require_defined(const Op& op, Warp& warp, const Value& value, Use use);

}  // namespace warpcheck::machine
