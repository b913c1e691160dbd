// The arithmetic of a texture unit: which texels a lookup reads, and how they are blended. The precisions are
// those measured on an H200.
#pragma once

#include "machine/texture.hpp"

namespace warpcheck::machine::isa {

inline constexpr uint32_t kMostTaps = 16;

struct Lookup {
  std::array<float, 3> position{};
  std::optional<std::array<int32_t, 3>> index;  // In place of a position.
  std::array<int32_t, 3> offset{};
  uint32_t layer = 0;
  bool is_direction = false;  // From the centre of a cube.
  bool gathers = false;
  float level = 0;
};

struct Tap {
  uint64_t address;  // 0 for the border.
  int32_t weight;    // In 256ths.
};

struct Taps {
  uint32_t count = 0;
  std::array<Tap, kMostTaps> taps;
};

// A texel with no weight is left out. A gather has four, in the order of its results.
void find_taps(const Texture& texture, const Lookup& lookup, Taps& taps);

// The level that a lookup with these derivatives reads.
float level_for(const Texture& texture, const std::array<float, 3>& along_x,
                const std::array<float, 3>& along_y);

// These give the bits of a 32-bit result.
uint32_t channel_of(const Texture& texture, const Texel& texel, uint32_t channel);
uint32_t blend(const Texture& texture, const Taps& taps, const Texel* texels, uint32_t channel);

}  // namespace warpcheck::machine::isa
