#pragma once

#include "machine/lowering.hpp"

namespace warpcheck::machine::isa {

// False if the name is not one of the device runtime's. Its own code, if the program has any, is never run.
bool emit_device_runtime_call(Lowering& l, std::string_view name, std::span<const ptx::Operand> results,
                              std::span<const ptx::Operand> arguments);

}  // namespace warpcheck::machine::isa
