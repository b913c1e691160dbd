// Texture and surface objects.
#pragma once

#include "device/memory/arrays.hpp"

namespace warpcheck::device {

inline constexpr uint64_t kMostLinearTexels = 1 << 28;

// What an object's texels are.
struct TexelSource {
  enum class Kind : uint8_t { array, mipmap, linear, rows };

  Kind kind = Kind::array;
  ArrayHandle array;
  // The rest is for memory that is no array. Linear memory has one row, whose size in bytes is the pitch.
  uint64_t address = 0;
  machine::TexelFormat format;
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t pitch = 0;
};

// How the program asks for a texture to be sampled. What applies depends on the texels.
struct SamplingRequest {
  machine::Sampler sampler;  // Without its border.
  std::array<float, 4> border_colour{};
  bool is_srgb = false;
  bool filters_across_faces = false;
  bool is_trilinear_exact = false;
  unsigned most_anisotropy = 0;
};

struct TextureObject {
  TexelSource source;
  SamplingRequest sampling;
};

// The request is missing only by a mistake of the program's.
uint64_t create_texture(Call& call, const TexelSource& source,
                        const std::optional<SamplingRequest>& sampling);
uint64_t create_surface(Call& call, const TexelSource& source);
void destroy_texture_object(Call& call, uint64_t handle);
const TextureObject& texture_object_at(const Call& call, uint64_t handle);

}  // namespace warpcheck::device
