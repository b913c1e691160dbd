// The extents of an array, whatever its rank.
#pragma once

#include <functional>
#include <numeric>
#include <span>

#include <warpcheck/detail/sizes.hpp>

namespace warpcheck::detail {

using Extents = std::span<const index_t>;

inline Extents span_of(const extent_list& extents) {
  return {extents.values, static_cast<size_t>(extents.rank)};
}

inline index_t size_of(Extents extents) {
  return std::accumulate(extents.begin(), extents.end(), index_t{1}, std::multiplies());
}

}  // namespace warpcheck::detail
