#pragma once

#include "gpu/driver.hpp"
#include "rewrite/kernel_code.hpp"

namespace warpcheck::gpu {

// The address that each of the code's call targets has in the module of this function. Throws
// std::runtime_error, with a clause that says why they cannot be known.
std::vector<uint64_t> addresses_of_targets(const rewrite::KernelCode& code, CUfunction function);

}  // namespace warpcheck::gpu
