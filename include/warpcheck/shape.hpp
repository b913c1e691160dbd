// The configuration of a launch.
#pragma once

#include <cstddef>

#include <warpcheck/detail/config.hpp>

struct CUstream_st;
struct dim3;

namespace warpcheck {

// Like `dim3`, which it converts from and to, but wide enough that a size too large is reported, not wrapped.
struct dims {
  index_t x = 1;
  index_t y = 1;
  index_t z = 1;

  constexpr dims() = default;

  template <class X, class Y = int, class Z = int,
            std::enable_if_t<std::is_convertible_v<X, index_t>, int> = 0>
  constexpr dims(X width, Y height = 1, Z depth = 1)
      : x(static_cast<index_t>(width)), y(static_cast<index_t>(height)), z(static_cast<index_t>(depth)) {}

  template <class Dim3, std::enable_if_t<std::is_same_v<Dim3, ::dim3>, int> = 0>
  constexpr dims(const Dim3& size) : x(size.x), y(size.y), z(size.z) {}

  template <class Dim3, std::enable_if_t<std::is_same_v<Dim3, ::dim3>, int> = 0>
  constexpr operator Dim3() const {
    return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
  }

  friend constexpr bool operator==(const dims& a, const dims& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend constexpr bool operator!=(const dims& a, const dims& b) { return !(a == b); }
};

// What goes between `<<<` and `>>>`, in that order.
struct shape {
  dims grid;
  dims block;
  std::size_t shared_bytes = 0;
  CUstream_st* stream = nullptr;
  // Set when cover() chose the block, which WC_LAUNCH may then trade for more blocks to suit the kernel.
  bool block_may_shrink = false;

  [[nodiscard]] constexpr shape with_shared_bytes(std::size_t bytes) const {
    return {grid, block, bytes, stream, block_may_shrink};
  }
  [[nodiscard]] constexpr shape on(CUstream_st* target) const {
    return {grid, block, shared_bytes, target, block_may_shrink};
  }
};

// What a device and a kernel allow. The defaults are those of every CUDA device.
struct shape_limits {
  dims grid{0x7FFFFFFF, 0xFFFF, 0xFFFF};
  dims block{1024, 1024, 64};
  index_t threads = 1024;  // In a block.
};

namespace detail {

constexpr dims largest_grid = shape_limits{}.grid;

// A negative count stays negative, for the launch to refuse.
constexpr index_t blocks_for(index_t count, index_t block, index_t most) {
  if (count < 0) return count;
  if (count == 0 || block <= 0) return 1;
  const index_t blocks = (count - 1) / block + 1;
  return blocks < most ? blocks : most;
}

}  // namespace detail

// A thread for each of `count` elements, in blocks of the given size. There is always at least one block, and
// never more than a device allows, so the kernel should loop with grid_stride().
constexpr shape cover(dims count, dims block) {
  return {{detail::blocks_for(count.x, block.x, detail::largest_grid.x),
           detail::blocks_for(count.y, block.y, detail::largest_grid.y),
           detail::blocks_for(count.z, block.z, detail::largest_grid.z)},
          block};
}

// The same with a block of its own choice: `cover(n)`, `cover({width, height})`.
constexpr shape cover(dims count) {
  shape chosen = cover(count, count.z > 1 ? dims{32, 4, 2} : (count.y > 1 ? dims{32, 8} : dims{256}));
  chosen.block_may_shrink = true;
  return chosen;
}

}  // namespace warpcheck
