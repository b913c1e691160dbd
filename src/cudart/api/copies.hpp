// These check a copy's or a fill's arguments. A range that is out of bounds is reported.
#pragma once

#include "cudart/api/allocations.hpp"

namespace warpcheck::cudart {

CopyWork checked_copy(Call& call, Strided to, Strided from, Extent extent, int kind);
CopyWork checked_copy(Call& call, const cudaMemcpy3DParms& parameters);
FillWork checked_fill(Call& call, Strided to, Extent extent, uint32_t value, uint32_t element_size = 1);

// For a copy from or to a symbol.
Strided range_in_symbol(Call& call, const void* symbol, size_t offset);

// With no stream, the call is one that returns when host memory is free again.
void submit_copy(Call& call, CopyWork copy, std::optional<cudaStream_t> stream);

}  // namespace warpcheck::cudart
