// Keeps the process inside the memory that it may have, so that the system need not kill it.
#pragma once

#include <cstdint>

namespace warpcheck::cudart {

// The least of the machine's memory, its container's, and `ulimit -m`.
uint64_t host_memory();

// For between the slices of a launch, whose shadows grow with what it touches.
void refuse_if_memory_is_short();

}  // namespace warpcheck::cudart
