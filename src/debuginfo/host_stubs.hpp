// What the host's debug information, from `nvcc -g`, says of a kernel.
#pragma once

#include <span>
#include <string_view>

#include "debuginfo/variable.hpp"

namespace warpcheck::debuginfo {

// The types of the kernel's parameters, from the function that launches it, which is among these return
// addresses. They have no names. Empty if there is no such information.
std::vector<Variable> parameters_of_stub(std::string_view kernel_symbol, std::span<void* const> launch_stack);

}  // namespace warpcheck::debuginfo
