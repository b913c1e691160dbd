#pragma once

#include "debuginfo/device_info.hpp"
#include "ptx/module.hpp"

namespace warpcheck::detect {

// It is read when a report first needs it, and is empty unless the module was built with -G. Callable from
// any thread.
const debuginfo::DeviceInfo& device_info_of(const ptx::Module& module);

}  // namespace warpcheck::detect
