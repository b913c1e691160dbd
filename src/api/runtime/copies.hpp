// The runtime's ways of describing a copy, for calls and for graph nodes alike.
#pragma once

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

CopyWork linear_copy(Call& call, void* to, const void* from, size_t size, int kind);
CopyWork copy_to_symbol(Call& call, const void* symbol, const void* from, size_t size, size_t offset,
                        int kind);
CopyWork copy_from_symbol(Call& call, void* to, const void* symbol, size_t size, size_t offset, int kind);
CopyWork box_copy(Call& call, const cudaMemcpy3DParms* parameters);

}  // namespace warpcheck::runtime
