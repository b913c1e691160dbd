// The slow way to run an op, taken while a register is undefined or floats are watched. It carries
// definedness from inputs to outputs by the site's rule, so that no instruction has to.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

const Op* trace(const Op* op, Warp& warp);

// Reports the active lanes in which the value is undefined, and returns them. It then counts as defined.
Lanes require_defined(const Op& op, Warp& warp, const Value& value, Use use);

}  // namespace warpcheck::machine
