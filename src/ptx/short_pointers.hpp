#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// LLVM can keep the addresses of local memory and of parameters in 32 bits, and here they take 64. This
// widens the registers that hold them, and the arithmetic that makes them.
void widen_local_addresses(Body& body);

}  // namespace warpcheck::ptx
