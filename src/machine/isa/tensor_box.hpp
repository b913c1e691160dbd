// Where each piece of a tensor copy's box lies, in the tensor and in the tile of shared memory.
#pragma once

#include "machine/tensor_map.hpp"

namespace warpcheck::machine::isa {

struct BoxStart {
  std::array<int64_t, TensorMap::kMostAxes> coordinates{};
  std::array<int64_t, 3> offsets{};  // For im2col, from axis 1 on.
};

// Sixteen bytes of a row.
struct BoxPiece {
  uint32_t in_tile;    // A shared address.
  uint32_t size;       // How many of the bytes lie inside the tensor. The others come after them.
  uint64_t in_tensor;  // A global address, if any do.
};

// A swizzled row takes up the swizzle's whole span, even if it is shorter.
inline uint32_t row_pitch(const TensorMap& map) {
  return map.swizzle != 0 ? map.swizzle_span() : map.row_size();
}

// The map must be valid and not interleaved, and the box must start at a multiple of 16 bytes in its row.
std::vector<BoxPiece> pieces_of_box(const TensorMap& map, const BoxStart& start, uint32_t tile);

}  // namespace warpcheck::machine::isa
