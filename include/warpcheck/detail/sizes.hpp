// The checks of a buffer's size and of its copies. They throw std::invalid_argument, with the caller's place.
#pragma once

#include <cstddef>

#include <warpcheck/detail/config.hpp>

namespace warpcheck::detail {

struct extent_list {
  int rank;
  index_t values[largest_rank];
};

WC_DETAIL_EXPORT std::size_t bytes_for(const extent_list& extents, std::size_t element_bytes,
                                       source_place place);
WC_DETAIL_EXPORT void check_copy(const extent_list& buffer, const extent_list& other, bool is_dense,
                                 source_place place);

}  // namespace warpcheck::detail
