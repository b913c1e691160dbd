// Keeps a function callable after it has been redirected.
#pragma once

#include "loader/redirection.hpp"

namespace warpcheck::loader {

// Something to call in place of the function, which does not depend on the bytes that a redirection
// overwrites. `aliases` are all the addresses that will be redirected for it: some may only jump to another.
// Null if the function begins with an instruction that cannot be moved.
void* original_of(std::span<const uintptr_t> aliases);

}  // namespace warpcheck::loader
