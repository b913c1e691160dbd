#pragma once

#include "device/platform.hpp"

namespace warpcheck::device {

// From now on, host code that touches a device address gets a finding before it faults.
void report_host_faults(Platform& platform);

}  // namespace warpcheck::device
