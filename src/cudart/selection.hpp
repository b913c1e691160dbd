#pragma once

#include "cudart/context.hpp"

namespace warpcheck::cudart {

// Counts a launch of the kernel, and says whether the user wants it checked.
bool is_selected(Context& context, const machine::Kernel& kernel);

}  // namespace warpcheck::cudart
