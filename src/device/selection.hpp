#pragma once

#include "device/platform.hpp"

namespace warpcheck::device {

// Counts a launch of the kernel, and says whether the user wants it checked.
bool is_selected(Platform& platform, const machine::Kernel& kernel);

}  // namespace warpcheck::device
