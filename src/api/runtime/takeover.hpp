#pragma once

#include "loader/redirection.hpp"

namespace warpcheck::runtime {

// If the object holds a CUDA runtime, redirects the calls that the CPU device supports. nvcc links the
// runtime statically by default, so any program or library may hold one.
void take_over(const loader::LoadedObject& object);

}  // namespace warpcheck::runtime
