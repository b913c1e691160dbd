// Two arrays to compare, wherever they lie. A device language supplies the way to read them.
#pragma once

#include <vector>

#include <warpcheck/detail/elements.hpp>
#include <warpcheck/detail/sizes.hpp>

namespace warpcheck::detail {

struct array_source {
  const void* data;
  extent_list extents;
  bool is_dense;
  // Copies a part to the host. Null where the host can read the data itself.
  void (*read)(void* to, const void* from, std::size_t bytes, source_place place);
};

struct array_pair {
  element_format format;
  array_source actual;
  array_source expected;
  tolerance allowed;
  source_place place;
  // A device may rule parts out, so that the host reads only the others. Empty if none has looked.
  std::vector<unsigned> part_differs;
  index_t part_size;
  element_format expected_format;  // It differs from `format` only where both are of floats.
};

}  // namespace warpcheck::detail
