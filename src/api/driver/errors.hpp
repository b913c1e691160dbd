#pragma once

#include <cuda.h>

#include "device/error.hpp"

namespace warpcheck::driver {

CUresult code_of(device::Error error);
// Null for a number that is no code.
const char* name_of(int code);

}  // namespace warpcheck::driver
