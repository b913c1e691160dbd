// CUDA arrays. Their texels lie row after row in an allocation, so they are checked as other memory is. An
// array's handle is its address, and a mipmapped array's is that of its first level.
#pragma once

#include "device/memory/allocations.hpp"
#include "machine/texture.hpp"

namespace warpcheck::device {

struct ArrayShape {
  machine::TexelFormat format;
  Extent texels;  // As the program gave it, with zeros for the axes that it lacks.
  bool is_layered = false;
  bool is_cube = false;
  bool allows_surfaces = false;
  bool allows_gather = false;

  bool has_layers() const { return is_cube || is_layered; }
  // A GPU samples a plain 1-D array as a 2-D one of one row, at y = 0.
  uint32_t dimensions() const {
    return has_layers() ? (texels.height == 0 ? 1 : 2) : texels.depth == 0 ? 2 : 3;
  }
};

struct Array {
  ArrayShape shape;
  machine::Image image;
  bool is_level = false;  // Of a mipmapped array.
};

// A place in an array or in rows of memory. `x` is in bytes.
struct Offset {
  uint64_t x = 0;
  uint64_t y = 0;
  uint64_t z = 0;
};

ArrayHandle allocate_array(Call& call, const ArrayShape& shape);
// A level belongs to its mipmapped array, and freeing it does nothing.
void free_array(Call& call, ArrayHandle handle);
// An array that has been freed is reported.
const Array& array_at(Call& call, ArrayHandle handle);

// It gets as many of the levels as its size allows.
ArrayHandle allocate_mipmap(Call& call, ArrayShape shape, unsigned levels);
void free_mipmap(Call& call, ArrayHandle handle);
const std::vector<ArrayHandle>& levels_of(Call& call, ArrayHandle handle);

// Part of an array, for a copy. One that does not fit is reported.
Strided range_in_array(Call& call, ArrayHandle handle, Offset start, const Extent& extent);

}  // namespace warpcheck::device
