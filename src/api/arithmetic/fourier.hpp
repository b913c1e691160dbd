// Fourier transforms in any number of dimensions.
#pragma once

#include "api/arithmetic/number.hpp"
#include "device/execution/checked_memory.hpp"

namespace warpcheck::math {

// The first steps of the operand are the dimensions, innermost first, and the last is the batch.
struct Signal {
  detect::Operand operand;
  Type type;
};

// If one of the two is real, the other has only the first half of the innermost dimension.
void transform(device::CheckedMemory& memory, const Signal& from, const Signal& to, bool is_inverse);

}  // namespace warpcheck::math
