#pragma once

#include "api/runtime/calls.hpp"
#include "machine/texture.hpp"

namespace warpcheck::runtime {

machine::TexelFormat format_of(const cudaChannelFormatDesc& channels);
cudaChannelFormatDesc channels_of(const machine::TexelFormat& format);

}  // namespace warpcheck::runtime
