// How far apart the elements are that a pointer indexes, as far as the code alone shows.
#pragma once

#include "ptx/body.hpp"

namespace warpcheck::ptx {

// The largest constant by which an index is multiplied before it is added to the pointer, or 0 if none is.
uint64_t index_scale_of(const Operand& pointer, const Body& body);

}  // namespace warpcheck::ptx
