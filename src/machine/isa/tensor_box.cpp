#include "machine/isa/tensor_box.hpp"

#include <algorithm>

namespace warpcheck::machine::isa {
namespace {

using Coordinates = std::array<int64_t, TensorMap::kMostAxes>;

void step_in_tile(const TensorMap& map, const Coordinates& first, Coordinates& at) {
  for (uint32_t axis = 1; axis < map.rank(); ++axis) {
    at[axis] += map.steps[axis];
    if (at[axis] < first[axis] + map.box[axis]) return;
    at[axis] = first[axis];
  }
}

// The pixels of a column run through the box between the corners, and on into the next image.
void step_in_image(const TensorMap& map, Coordinates& at) {
  for (uint32_t axis = 1; axis < map.last_axis; ++axis) {
    at[axis] += map.steps[axis];
    if (at[axis] < static_cast<int64_t>(map.extents[axis]) + map.upper_corner[axis - 1]) return;
    at[axis] = map.lower_corner[axis - 1];
  }
  at[map.last_axis] += map.steps[map.last_axis];
}

// Empty if the row is outside the tensor.
std::optional<uint64_t> address_of_row(const TensorMap& map, const BoxStart& start, const Coordinates& at) {
  uint64_t address = map.address;
  for (uint32_t axis = 1; axis < map.rank(); ++axis) {
    const auto index = static_cast<uint64_t>(at[axis] + (axis < map.last_axis ? start.offsets[axis - 1] : 0));
    if (index >= map.extents[axis]) return std::nullopt;
    address += index * map.strides[axis - 1];
  }
  return address;
}

}  // namespace

std::vector<BoxPiece> pieces_of_box(const TensorMap& map, const BoxStart& start, uint32_t tile) {
  constexpr uint32_t kPiece = 16;
  const int64_t first_byte = start.coordinates[0] * map.element_size();
  const auto length = static_cast<int64_t>(map.extents[0] * map.element_size());
  const uint32_t row_size = map.row_size();
  std::vector<BoxPiece> pieces;
  Coordinates at = start.coordinates;
  for (uint64_t rows = map.row_count(); rows != 0; --rows, tile += row_pitch(map)) {
    const std::optional<uint64_t> address = address_of_row(map, start, at);
    for (uint32_t offset = 0; offset < row_size; offset += kPiece) {
      const int64_t byte = first_byte + offset;
      const int64_t size = address && byte >= 0 ? std::clamp<int64_t>(length - byte, 0, kPiece) : 0;
      pieces.push_back({swizzled(tile + offset, map.swizzle_span()), static_cast<uint32_t>(size),
                        address.value_or(0) + byte});
    }
    map.is_im2col != 0 ? step_in_image(map, at) : step_in_tile(map, start.coordinates, at);
  }
  return pieces;
}

}  // namespace warpcheck::machine::isa
