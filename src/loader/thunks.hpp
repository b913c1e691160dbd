// Lets many redirected functions share one replacement, which can still tell them apart.
#pragma once

#include <span>
#include <vector>

namespace warpcheck::loader {

// For each argument, a function that jumps to `function` with that in place of its own first argument.
std::vector<const void*> thunks_to(void (*function)(const void*), std::span<const void* const> arguments);

}  // namespace warpcheck::loader
