// Writes a value as its type would have it.
#pragma once

#include "debuginfo/variable.hpp"
#include "machine/memory.hpp"

namespace warpcheck::detect {

// "41", "{rows = 3, data = <8 elements>}". A pointer is told by how much lies between it and the end of its
// allocation.
std::string text_of_value(const debuginfo::Variable& variable, std::span<const std::byte> bytes,
                          const machine::Memory& memory);

}  // namespace warpcheck::detect
