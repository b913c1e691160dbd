// Asks the toolkit's assembler how many registers a kernel takes.
#pragma once

#include "ptx/module.hpp"

namespace warpcheck::device {

// `options` are those that the fat binary keeps for the driver's compiler. Empty if there is no ptxas, or if
// it cannot compile the kernel.
std::optional<uint32_t> count_registers_with_ptxas(const ptx::Module& unit, const ptx::Function& kernel,
                                                   int arch, std::string_view options);

}  // namespace warpcheck::device
