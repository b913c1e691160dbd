#pragma once

#include <cstdint>

namespace warpcheck::machine::isa {

// Every comparison is one of these, with its operands swapped or its result inverted. It is the op's mode.
enum class Test : uint8_t { equal, less, less_or_equal, less_or_greater, ordered };

}  // namespace warpcheck::machine::isa
