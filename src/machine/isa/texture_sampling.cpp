#include "machine/isa/texture_sampling.hpp"

#include "machine/isa/float_formats.hpp"

namespace warpcheck::machine::isa {
namespace {

// Positions between texels, and weights, have eight bits of fraction.
constexpr int kFractionBits = 8;
constexpr int32_t kOne = 1 << kFractionBits;
constexpr int32_t kHalf = kOne / 2;
constexpr int64_t kBorder = -1;

int64_t floor_of(double value) {
  const auto whole = static_cast<int64_t>(value);
  return static_cast<double>(whole) > value ? whole - 1 : whole;
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// In texels. Past the limit every float is an even number, so wrapping and mirroring are not affected.
double scaled(float coordinate, int64_t size, bool is_unit) {
  constexpr float kLimit = 0x1p25F;
  const double limited = std::isnan(coordinate) ? 0 : std::clamp(coordinate, -kLimit, kLimit);
  if (!is_unit) return limited;
  const double steps = power_of_two(size <= 8192 ? 21 : size <= 65536 ? 22 : 23);
  return static_cast<double>(floor_of(limited * steps)) / steps * static_cast<double>(size);
}

int64_t addressed(int64_t index, int64_t size, AddressMode mode) {
  if (index >= 0 && index < size) return index;
  if (mode == AddressMode::border) return kBorder;
  if (mode == AddressMode::clamp) return index < 0 ? 0 : size - 1;
  const int64_t period = mode == AddressMode::wrap ? size : 2 * size;
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

// Two neighbours along one axis, and the weight of the second.
struct Span {
  std::array<int64_t, 2> indices{};
  int32_t weight = 0;
};

Span span_along(const Sampler& sampler, const Lookup& lookup, size_t axis, int64_t size) {
  const AddressMode mode = sampler.modes[axis];
  const int64_t offset = lookup.offset[axis];
  if (lookup.index) return {{addressed((*lookup.index)[axis] + offset, size, AddressMode::border)}};
  const double position = scaled(lookup.position[axis], size, sampler.has_unit_coordinates);
  if (!sampler.filters && !lookup.gathers) return {{addressed(floor_of(position) + offset, size, mode)}};
  const int64_t fixed = floor_of(position * kOne + 0.5) - kHalf + offset * kOne;
  const int64_t first = fixed >> kFractionBits;
  const bool is_clamped = mode == AddressMode::clamp && (first < 0 || first >= size - 1);
  return {{addressed(first, size, mode), addressed(first + 1, size, mode)},
          is_clamped ? 0 : static_cast<int32_t>(fixed & (kOne - 1))};
}

int32_t share(int32_t whole, int32_t weight) { return (whole * weight + kHalf) >> kFractionBits; }

void add_taps(const Texture& texture, const Image& image, const Lookup& lookup, int32_t whole, Taps& taps) {
  std::array<Span, 3> spans;
  if (texture.dimensions < 3) spans[2].indices[0] = std::min<int64_t>(lookup.layer, image.extent[2] - 1);
  for (size_t axis = 0; axis < texture.dimensions; ++axis)
    spans[axis] = span_along(texture.sampler, lookup, axis, image.extent[axis]);
  const auto add = [&](size_t right, size_t down, size_t back, int32_t weight) {
    if (weight == 0) return;
    const int64_t x = spans[0].indices[right];
    const int64_t y = spans[1].indices[down];
    const int64_t z = spans[2].indices[back];
    taps.taps[taps.count++] = {(x | y | z) < 0 ? 0 : image.address_of_row(y, z) + x * texture.format.size(),
                               weight};
  };
  if (lookup.gathers) {
    for (const auto& [right, down] : {std::pair(0, 1), std::pair(1, 1), std::pair(1, 0), std::pair(0, 0)})
      add(right, down, 0, kOne);
    return;
  }
  // The total weight is split one axis at a time, with rounding at each step, so the weights always add up to
  // it.
  const int32_t behind = share(whole, spans[2].weight);
  for (size_t back = 0; back < (behind != 0 ? 2 : 1); ++back) {
    const int32_t slice = back != 0 ? behind : whole - behind;
    const int32_t right = share(slice, spans[0].weight);
    const int32_t upper_left = share(slice - right, kOne - spans[1].weight);
    const int32_t lower_right = share(right, spans[1].weight);
    add(0, 0, back, upper_left);
    add(1, 0, back, right - lower_right);
    add(0, 1, back, slice - right - upper_left);
    add(1, 1, back, lower_right);
  }
}

Lookup on_face(const Texture& texture, Lookup lookup) {
  const auto [x, y, z] = lookup.position;
  const size_t axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2
                      : std::abs(y) >= std::abs(x)                      ? 1
                                                                        : 0;
  const float major = lookup.position[axis];
  const size_t face = 2 * axis + (major < 0 ? 1 : 0);
  const float across = std::array{-z, z, x, x, x, -x}[face];
  const float down = std::array{-y, -y, z, -z, -y, -y}[face];
  const float scale = 0.5F / std::abs(major);
  lookup.position = {std::fma(across, scale, 1.5F) - 1, std::fma(down, scale, 1.5F) - 1};
  const int64_t last_cube = std::max<int64_t>(texture.levels[0].extent[2] / 6 - 1, 0);
  lookup.layer = 6 * std::min<int64_t>(lookup.layer, last_cube) + face;
  lookup.is_direction = false;
  return lookup;
}

uint32_t bits_of(const TexelFormat& format, const Texel& texel, uint32_t channel) {
  uint32_t bits = 0;
  std::memcpy(&bits, &texel[size_t{channel} * format.channel_size], sizeof bits);
  const int unused = 32 - 8 * format.channel_size;
  return format.kind == TexelFormat::signed_integer ? static_cast<int32_t>(bits << unused) >> unused
                                                    : bits << unused >> unused;
}

uint32_t fraction(int64_t value, int64_t largest) {
  return std::bit_cast<uint32_t>(static_cast<float>(std::max(value, -largest)) / static_cast<float>(largest));
}

// The result has 16 bits, however many the texels have.
uint32_t blend_integers(const TexelFormat& format, const Taps& taps, const Texel* texels, uint32_t channel) {
  int64_t sum = 0;
  for (uint32_t tap = 0; tap < taps.count; ++tap)
    sum += int64_t{static_cast<int32_t>(bits_of(format, texels[tap], channel))} * taps.taps[tap].weight;
  const bool is_byte = format.channel_size == 1;
  if (format.kind == TexelFormat::unsigned_integer)
    return fraction((sum * (is_byte ? 257 : 1) + kHalf) >> kFractionBits, UINT16_MAX);
  return fraction(is_byte ? sum + (((sum >> 4) * 257 + 1024) >> 11) : (sum + kHalf) >> kFractionBits,
                  INT16_MAX);
}

// The texels are lined up with the largest, and keep four bits more than it has.
uint32_t blend_floats(const TexelFormat& texel, const Taps& taps, const Texel* texels, uint32_t channel) {
  const FloatFormat format = texel.channel_size == 2 ? kF16 : kF32;
  std::array<double, kMostTaps> values;
  double largest = 0;
  double sum = 0;
  for (uint32_t tap = 0; tap < taps.count; ++tap) {
    const uint32_t bits = bits_of(texel, texels[tap], channel);
    values[tap] = texel.channel_size == 2 ? decode(kF16, bits) : std::bit_cast<float>(kF32.flushed(bits));
    largest = std::max(largest, std::abs(values[tap]));
    sum += values[tap];
  }
  if (std::isfinite(sum) && largest != 0) {
    const int unit =
        static_cast<int>(std::bit_cast<uint64_t>(largest) >> 52) - 1023 - format.fraction_bits - 4;
    int64_t units = 0;
    for (uint32_t tap = 0; tap < taps.count; ++tap)
      units += static_cast<int64_t>(values[tap] * power_of_two(-unit)) * taps.taps[tap].weight;
    sum = static_cast<double>(units) * power_of_two(unit - kFractionBits);
  }
  const uint32_t result = encode(format, sum, Rounding::nearest_away);
  return texel.channel_size == 2 ? encode(kF32, decode(kF16, result)) : result;
}

}  // namespace

void find_taps(const Texture& texture, const Lookup& given, Taps& taps) {
  const Lookup lookup = given.is_direction ? on_face(texture, given) : given;
  taps.count = 0;
  if (texture.levels.size() == 1) return add_taps(texture, texture.levels[0], lookup, kOne, taps);
  const Sampler& sampler = texture.sampler;
  const auto fixed = [](float level) { return static_cast<int64_t>(scaled(level, 1, false) * kOne); };
  const int64_t wanted =
      std::min(std::max(fixed(lookup.level) + fixed(sampler.level_bias), fixed(sampler.least_level)),
               fixed(sampler.most_level));
  const int64_t level = std::clamp<int64_t>(wanted, 0, std::ssize(texture.levels) * kOne - kOne);
  const bool blends = sampler.blends_levels && !lookup.gathers;
  const int32_t coarser = blends ? static_cast<int32_t>(level % kOne) : 0;
  const int64_t first = (blends ? level : level + kHalf) / kOne;
  add_taps(texture, texture.levels[first], lookup, kOne - coarser, taps);
  if (coarser != 0) add_taps(texture, texture.levels[first + 1], lookup, coarser, taps);
}

float level_for(const Texture& texture, const std::array<float, 3>& along_x,
                const std::array<float, 3>& along_y) {
  const auto [width, height, depth] = texture.levels[0].extent;
  const auto length = [&](const std::array<float, 3>& step) {
    return std::hypot(step[0] * static_cast<float>(width), step[1] * static_cast<float>(height),
                      step[2] * static_cast<float>(depth));
  };
  return std::log2(std::max(length(along_x), length(along_y))) + 0.5F / kOne;
}

uint32_t channel_of(const Texture& texture, const Texel& texel, uint32_t channel) {
  const TexelFormat& format = texture.format;
  if (channel >= format.channels) return 0;
  const uint32_t bits = bits_of(format, texel, channel);
  if (format.kind == TexelFormat::floating)
    return format.channel_size == 2 ? encode(kF32, decode(kF16, bits)) : bits;
  if (!texture.sampler.has_unit_results) return bits;
  const int magnitude_bits = 8 * format.channel_size - (format.kind == TexelFormat::signed_integer ? 1 : 0);
  return fraction(static_cast<int32_t>(bits), (int64_t{1} << magnitude_bits) - 1);
}

uint32_t blend(const Texture& texture, const Taps& taps, const Texel* texels, uint32_t channel) {
  const TexelFormat& format = texture.format;
  if (channel >= format.channels || (taps.count == 1 && !texture.sampler.filters))
    return channel_of(texture, texels[0], channel);
  return format.kind == TexelFormat::floating ? blend_floats(format, taps, texels, channel)
                                              : blend_integers(format, taps, texels, channel);
}

}  // namespace warpcheck::machine::isa
