// A tensor map: the 128 bytes that describe a tensor in global memory, and the box that a copy moves.
// Programs treat them as opaque, so the layout is this device's own.
#pragma once

#include <optional>

#include "machine/allocation.hpp"

namespace warpcheck::machine {

struct TensorMap {
  // In the order of `tensormap.replace`.
  enum class Element : uint8_t { u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz };

  static constexpr uint32_t kMark = 0x70614D54;
  static constexpr uint32_t kMostAxes = 5;
  static constexpr uint32_t kAlignment = 64;

  uint64_t address = 0;
  uint32_t unused = 0;  // Some libraries clear a bit here, to work around a fault in NVIDIA's driver.
  uint32_t mark = kMark;
  std::array<uint64_t, kMostAxes> extents{};      // In elements. Axis 0 is the contiguous one.
  std::array<uint64_t, kMostAxes - 1> strides{};  // In bytes, from axis 1 on.
  std::array<uint16_t, kMostAxes> box{};          // For im2col, the channels and then the pixels.
  std::array<uint8_t, kMostAxes> steps{};
  uint8_t last_axis = 0;
  Element element = Element::u8;
  uint8_t interleave = 0;
  uint8_t swizzle = 0;  // 1, 2 and 3 are for spans of 32, 64 and 128 bytes.
  uint8_t fills_with_nan = 0;
  uint8_t is_im2col = 0;
  std::array<int16_t, 3> lower_corner{};  // These two are for im2col, from axis 1 on.
  std::array<int16_t, 3> upper_corner{};
  uint32_t origin = 0;  // See remember_tensor_map_origin.

  uint32_t rank() const { return last_axis + 1; }
  uint32_t element_size() const;
  uint32_t row_size() const { return box[0] * element_size(); }
  uint32_t swizzle_span() const { return 16U << swizzle; }
  // How many rows of the box a copy moves along an axis other than 0.
  uint32_t count_along(uint32_t axis) const { return (box[axis] + steps[axis] - 1) / steps[axis]; }
  uint64_t row_count() const;
  // The bytes from the tensor's first element to the end of its last, or UINT64_MAX if there are more.
  uint64_t span() const;

  // Why the driver would not make this map. Empty if it would.
  std::optional<std::string> objection() const;
};
static_assert(sizeof(TensorMap) == 128);

// Returns a number, never 0, that stands for the host code which made a map. These may be called from any
// thread.
uint32_t remember_tensor_map_origin(const CallStack& stack);
std::optional<CallStack> tensor_map_origin(uint32_t number);

// What is wrong with a copy through a tensor map.
struct TensorFault {
  enum Kind : uint8_t {
    invalid,     // The map, or this use of it. `reason` says why.
    misaligned,  // The same.
    unmapped,
    freed,
    overrun,
    oversized,  // The map describes more than its allocation, but this copy stayed inside.
  };

  Kind kind;
  const TensorMap& map;
  std::string reason;
  const Region* region = nullptr;  // The allocation, or the piece of a pool, that the tensor starts in.
  uint64_t address = 0;            // The first that the copy could not reach.
};

// The address of a byte of a swizzled tile: the number of its row of 128 bytes flips some bits of its column.
constexpr uint32_t swizzled(uint32_t address, uint32_t span, uint32_t first_row = 0) {
  return address ^ ((address / 128 - first_row) * 16 & (span - 16));
}

}  // namespace warpcheck::machine
