#include "machine/tensor_map.hpp"

#include <algorithm>
#include <mutex>

namespace warpcheck::machine {
namespace {

using MapObjection = std::optional<std::string>;

constexpr uint64_t kLargestBox = uint64_t{228} << 10;

MapObjection objection_to_axes(const TensorMap& map) {
  const uint32_t alignment = map.interleave == 2 ? 32 : 16;
  const std::string no_multiple = " is no multiple of " + std::to_string(alignment);
  if (map.address % alignment != 0) return "the tensor's address" + no_multiple;
  if (map.address >> 57 != 0) return "the tensor's address is not a global one";
  for (uint32_t axis = 0; axis < map.rank(); ++axis) {
    const auto of_axis = [&](const char* what) { return what + (" of dimension " + std::to_string(axis)); };
    if (map.extents[axis] - 1 > UINT32_MAX) return of_axis("the size") + " is not from 1 to 2^32";
    if (map.steps[axis] == 0 || map.steps[axis] > 8)
      return of_axis("the element stride") + " is not from 1 to 8";
    if ((axis == 0 || map.is_im2col == 0) && (map.box[axis] == 0 || map.box[axis] > 256))
      return of_axis("the box's size") + " is not from 1 to 256";
    if (axis == 0) continue;
    if (map.strides[axis - 1] % alignment != 0) return of_axis("the stride in bytes") + no_multiple;
    if (map.strides[axis - 1] >> 40 != 0) return of_axis("the stride") + " is 2^40 or more";
  }
  return std::nullopt;
}

MapObjection objection_to_pixels(const TensorMap& map) {
  if (map.box[1] == 0 || map.box[1] > 1024) return "the pixels in a column are not from 1 to 1,024";
  const int reach = 1 << (16 / (map.rank() - 2) - 1);
  for (uint32_t axis = 0; axis + 2 < map.rank(); ++axis) {
    const auto [least, most] = std::minmax(map.lower_corner[axis], map.upper_corner[axis]);
    if (least < -reach || most >= reach) return "a corner of the pixel box is out of range";
    if (static_cast<int64_t>(map.extents[axis + 1]) + map.upper_corner[axis] <= map.lower_corner[axis])
      return "the pixel box is empty";
  }
  return std::nullopt;
}

struct MapOrigins {
  std::mutex mutex;
  std::map<std::vector<void*>, uint32_t> numbers;
  std::vector<const std::vector<void*>*> stacks;
};

MapOrigins& map_origins() {
  static auto* const origins = new MapOrigins;
  return *origins;
}

}  // namespace

uint32_t TensorMap::element_size() const {
  return std::array{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4}.at(static_cast<size_t>(element));
}

uint64_t TensorMap::row_count() const {
  if (is_im2col != 0) return box[1];
  uint64_t rows = 1;
  for (uint32_t axis = 1; axis < rank(); ++axis) rows *= count_along(axis);
  return rows;
}

uint64_t TensorMap::span() const {
  uint64_t bytes = extents[0] * element_size();
  for (uint32_t axis = 1; axis < rank(); ++axis) {
    uint64_t reach = 0;
    if (__builtin_mul_overflow(extents[axis] - 1, strides[axis - 1], &reach) ||
        __builtin_add_overflow(bytes, reach, &bytes)) {
      return UINT64_MAX;
    }
  }
  return bytes;
}

MapObjection TensorMap::objection() const {
  if (mark != kMark) return "its bytes were never encoded as a tensor map";
  if (rank() > kMostAxes) return "the rank is not from 1 to 5";
  if (element > Element::tf32_ftz || interleave > 2 || swizzle > 3 || fills_with_nan > 1)
    return "its type, interleave, swizzle or fill is not one that this card has";
  if (rank() < 3 && (interleave != 0 || is_im2col != 0)) return "this layout needs a rank of at least 3";
  if (MapObjection found = objection_to_axes(*this)) return found;
  if (MapObjection found = is_im2col != 0 ? objection_to_pixels(*this) : std::nullopt) return found;
  const std::string row = "a row of the box has " + std::to_string(row_size()) + " bytes, which is ";
  if (row_size() % 16 != 0) return row + "no multiple of 16";
  if (swizzle != 0 && interleave == 0 && row_size() > swizzle_span())
    return row + "more than the swizzle's " + std::to_string(swizzle_span());
  if (row_count() * row_size() > kLargestBox) return "the box is larger than shared memory";
  if (fills_with_nan != 0 && element < Element::f16) return "integers cannot be filled with NaNs";
  return std::nullopt;
}

uint32_t remember_tensor_map_origin(const CallStack& stack) {
  MapOrigins& origins = map_origins();
  const std::lock_guard lock(origins.mutex);
  const auto [entry, is_new] = origins.numbers.try_emplace(stack.host, origins.stacks.size() + 1);
  if (is_new) origins.stacks.push_back(&entry->first);
  return entry->second;
}

std::optional<CallStack> tensor_map_origin(uint32_t number) {
  MapOrigins& origins = map_origins();
  const std::lock_guard lock(origins.mutex);
  if (number == 0 || number > origins.stacks.size()) return std::nullopt;
  return CallStack{.host = *origins.stacks[number - 1]};
}

}  // namespace warpcheck::machine
