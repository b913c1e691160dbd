// The pieces into which a program's own allocator divides an allocation.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

void mark_piece_allocated(Call& call, uint64_t address, uint64_t size, std::string name);
void mark_piece_freed(Call& call, uint64_t address);

}  // namespace warpcheck::device
