#pragma once

#include "loader/redirection.hpp"

namespace warpcheck::math {

// If the object holds a math library, redirects the calls that the CPU device supports, and has the others
// refused by name. That reaches a library however it was linked or loaded.
void take_over(const loader::LoadedObject& object);

}  // namespace warpcheck::math
