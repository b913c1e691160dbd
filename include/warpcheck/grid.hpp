// Loops over indices, and a thread's place in the grid. All in 64 bits: `blockIdx.x * blockDim.x` wraps at
// 2^32.
#pragma once

#include <warpcheck/detail/index.hpp>

namespace warpcheck {

// first, first + step, ... below count. Indexing a view whose extent is `count` with these costs no check.
template <class Index>
class index_range {
 public:
  struct sentinel {};

  struct iterator {
    Index index;
    Index step;
    Index count;

    WC_DETAIL_INLINE Index operator*() const {
      // Says in the words of a view's check what the loop's condition implies.
      detail::assume(detail::extent_array<1>({static_cast<index_t>(count)}).admits(0, index));
      return index;
    }
    WC_DETAIL_INLINE iterator& operator++() {
      index += step;
      return *this;
    }
    WC_DETAIL_INLINE bool operator!=(sentinel /*end*/) const { return index < count; }
  };

  WC_DETAIL_INLINE explicit index_range(iterator first) : first_(first) {}

  WC_DETAIL_INLINE iterator begin() const { return first_; }
  WC_DETAIL_INLINE sentinel end() const { return {}; }

 private:
  iterator first_;
};

// All of [0, count), in the type of `count`: `for (auto k : wc::indices(n))`.
template <class Integer, class Index = typename detail::promoted_integer<Integer>::type>
WC_DETAIL_INLINE index_range<Index> indices(Integer count) {
  return index_range<Index>({0, 1, count});
}

#ifdef __CUDACC__

enum class axis { x, y, z };

namespace detail {

template <class Triple>
__device__ inline index_t along(axis direction, const Triple& triple) {
  return direction == axis::x ? triple.x : (direction == axis::y ? triple.y : triple.z);
}

}  // namespace detail

__device__ inline index_t thread_index(axis direction = axis::x) {
  return detail::along(direction, blockIdx) * detail::along(direction, blockDim) +
         detail::along(direction, threadIdx);
}

__device__ inline index_t thread_count(axis direction = axis::x) {
  return detail::along(direction, gridDim) * detail::along(direction, blockDim);
}

// This thread's share of [0, count), whatever the shape: `for (auto i : wc::grid_stride(n))`.
__device__ inline index_range<index_t> grid_stride(index_t count, axis direction = axis::x) {
  return index_range<index_t>({thread_index(direction), thread_count(direction), count});
}

#endif

}  // namespace warpcheck
