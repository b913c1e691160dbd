#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

// Runs the op, and tells the observers if it made a NaN or an infinity from finite operands.
const Op* run_watching_floats(const Op* op, Warp& warp);

}  // namespace warpcheck::machine
