#pragma once

#include "loader/redirection.hpp"

namespace warpcheck::runtime {

// The functions of a static CUDA runtime in an object that has no symbols for them. There are none unless the
// whole runtime is recognised.
std::vector<loader::Function> functions_of_stripped_runtime(const loader::LoadedObject& object);

}  // namespace warpcheck::runtime
