// What a texture or a surface object stands for: texels in global memory, and the way of sampling them.
#pragma once

#include <optional>

#include "machine/memory.hpp"
#include "machine/observer.hpp"

namespace warpcheck::machine {

struct TexelFormat {
  enum Kind : uint8_t { signed_integer, unsigned_integer, floating };

  Kind kind = floating;
  uint8_t channel_size = 4;  // In bytes.
  uint8_t channels = 1;

  uint32_t size() const { return uint32_t{channel_size} * channels; }
};

using Texel = std::array<std::byte, 16>;

// Layers and a cube's faces lie along the third axis.
struct Image {
  uint64_t address = 0;
  std::array<int64_t, 3> extent{1, 1, 1};
  uint64_t pitch = 0;

  uint64_t address_of_row(int64_t y, int64_t z) const { return address + (z * extent[1] + y) * pitch; }
};

enum class AddressMode : uint8_t { wrap, clamp, mirror, border };

struct Sampler {
  std::array<AddressMode, 3> modes{AddressMode::clamp, AddressMode::clamp, AddressMode::clamp};
  bool has_unit_coordinates = false;
  bool has_unit_results = false;  // Integers are read as fractions of the largest.
  bool filters = false;
  bool blends_levels = false;
  float level_bias = 0;
  float least_level = 0;
  float most_level = 0;
  Texel border{};
};

struct Texture {
  bool is_surface = false;
  uint32_t dimensions = 1;  // Of one layer.
  TexelFormat format;
  std::vector<Image> levels;
  Sampler sampler;
  CallStack made_at;
  std::optional<CallStack> destroyed_at;  // Set only once the kernels that were launched before have ended.
};

// Registers a texture or surface, and returns its handle. No handle is given out twice, so a stale one is
// always noticed.
uint64_t add_texture(Texture texture);
// Null for a value that never was a handle.
Texture* find_texture(uint64_t handle);

// For an observer that also watches texture and surface instructions.
class TextureObserver : public Observer {
 public:
  // The handle names nothing, a destroyed object, or one of the other kind.
  virtual void on_bad_handle(const Place& place, uint64_t handle, bool wants_surface) = 0;
  // Sent if the instruction asks for a trap when it is out of range. The first coordinate is in bytes.
  virtual void on_outside_surface(const Place& place, const Texture& surface, bool writes, uint32_t size,
                                  std::array<int64_t, 3> coordinates) = 0;
};

}  // namespace warpcheck::machine
