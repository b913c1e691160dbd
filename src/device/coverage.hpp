#pragma once

#include "device/modules.hpp"

namespace warpcheck::device {

// As a program or library is unloaded, hands the command its counts, if they are wanted.
void save_coverage(Module& module);

}  // namespace warpcheck::device
