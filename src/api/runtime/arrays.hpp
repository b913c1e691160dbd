#pragma once

#include "api/runtime/calls.hpp"
#include "device/memory/arrays.hpp"

namespace warpcheck::runtime {

machine::TexelFormat format_of(const cudaChannelFormatDesc& channels);
cudaChannelFormatDesc channels_of(const machine::TexelFormat& format);
// The two APIs have the same flags for arrays.
ArrayShape with_flags(ArrayShape shape, unsigned flags);
unsigned flags_of(const ArrayShape& shape);

}  // namespace warpcheck::runtime
