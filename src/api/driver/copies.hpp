#pragma once

#include "api/driver/calls.hpp"

namespace warpcheck::driver {

CopyWork copy_of_box(Call& call, const CUDA_MEMCPY3D* parameters);

}  // namespace warpcheck::driver
