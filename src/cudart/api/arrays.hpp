// CUDA arrays. Their texels lie row after row in an allocation, so they are checked as other memory is.
#pragma once

#include "cudart/api/allocations.hpp"
#include "machine/texture.hpp"

namespace warpcheck::cudart {

struct Array {
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};  // As the program gave it, with zeros for the axes that it lacks.
  unsigned flags = 0;
  bool is_level = false;  // Of a mipmapped array.
  machine::TexelFormat format;
  machine::Image image;

  bool is_cube() const { return (flags & cudaArrayCubemap) != 0; }
  bool has_layers() const { return is_cube() || (flags & cudaArrayLayered) != 0; }
  // A GPU samples a plain 1-D array as a 2-D one of one row, at y = 0.
  uint32_t dimensions() const {
    return has_layers() ? (extent.height == 0 ? 1 : 2) : extent.depth == 0 ? 2 : 3;
  }
};

machine::TexelFormat checked_format(const cudaChannelFormatDesc& channels);

// An array that has been freed is reported.
const Array& array_at(Call& call, cudaArray_const_t handle);
const std::vector<cudaArray_t>& levels_of(Call& call, cudaMipmappedArray_const_t handle);

// Part of an array, for a copy. Its start and its width are in bytes. One that does not fit is reported.
Strided range_in_array(Call& call, const Array& array, cudaPos start, const Extent& extent);

}  // namespace warpcheck::cudart
