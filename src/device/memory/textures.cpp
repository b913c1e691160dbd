#include "device/memory/textures.hpp"

#include <cstring>

#include "loader/refusal.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::device {
namespace {

using machine::AddressMode;
using machine::TexelFormat;
using machine::Texture;
using SourceKind = TexelSource::Kind;

constexpr uint64_t kPitchAlignment = 32;

// Programs destroy an object straight after the launch that uses it, so it lasts until such work has ended.
struct Retirement {
  uint64_t handle;
  machine::CallStack destroyed_at;
  std::vector<OperationPtr> users;
};

struct TextureObjects {
  std::map<uint64_t, TextureObject> live;
  std::vector<Retirement> retiring;
};

TextureObjects& objects_of(const Call& call) { return call.platform().state<TextureObjects>(); }

// A size that overruns the allocation is accepted, as on a GPU. A fetch from beyond it is reported.
Texture texture_over_memory(Call& call, const TexelSource& source) {
  require(allocation_at(call, source.address) != nullptr &&
          source.address % machine::Memory::kAlignment == 0);
  machine::Image image{source.address};
  if (source.kind == SourceKind::linear) {
    require(source.pitch / source.format.size() <= kMostLinearTexels);
    image.extent[0] = static_cast<int64_t>(source.pitch / source.format.size());
    return {.dimensions = 1, .format = source.format, .levels = {image}};
  }
  require(source.pitch % kPitchAlignment == 0);
  require(source.width - 1 < 131072 && source.height - 1 < 65000 && source.pitch < 1 << 21);
  image.extent = {static_cast<int64_t>(source.width), static_cast<int64_t>(source.height), 1};
  image.pitch = source.pitch;
  return {.dimensions = 2, .format = source.format, .levels = {image}};
}

Texture texture_over(Call& call, const TexelSource& source) {
  if (source.kind == SourceKind::linear || source.kind == SourceKind::rows)
    return texture_over_memory(call, source);
  const ArrayShape& shape = array_at(call, source.array).shape;
  Texture texture{.dimensions = shape.dimensions(), .format = shape.format};
  for (const ArrayHandle level :
       source.kind == SourceKind::mipmap ? levels_of(call, source.array) : std::vector{source.array})
    texture.levels.push_back(array_at(call, level).image);
  return texture;
}

// The colour is cut down to what a texel can hold. An integer takes the float's own bits.
machine::Texel border_of(const TexelFormat& format, const SamplingRequest& request) {
  using namespace machine::isa;
  machine::Texel texel{};
  for (size_t channel = 0; channel < format.channels; ++channel) {
    const float colour = request.border_colour.at(channel);
    auto bits = std::bit_cast<uint32_t>(colour);
    if (format.kind == TexelFormat::floating && format.channel_size == 2)
      bits = encode(kF16, colour, Rounding::toward_zero);
    if (request.sampler.has_unit_results) {
      const bool is_signed = format.kind == TexelFormat::signed_integer;
      const int largest = (1 << (8 * format.channel_size - (is_signed ? 1 : 0))) - 1;
      bits = static_cast<int32_t>(std::fmin(std::fmax(colour, is_signed ? -1.0 : 0.0), 1.0) * largest);
    }
    std::memcpy(&texel[channel * format.channel_size], &bits, format.channel_size);
  }
  return texel;
}

machine::Sampler sampler_of(const Texture& texture, const SamplingRequest& request, bool is_cube) {
  machine::Sampler sampler = request.sampler;
  const bool is_float = texture.format.kind == TexelFormat::floating;
  const bool can_scale = !is_float && texture.format.channel_size < 4;
  require(!sampler.filters || is_float || (can_scale && sampler.has_unit_results), Error::invalid_filter);
  require(!sampler.has_unit_results || can_scale, Error::invalid_normalization);
  if (request.is_srgb && sampler.has_unit_results) loader::refuse("sRGB textures are not supported");
  if (request.filters_across_faces && is_cube && sampler.filters)
    loader::refuse("filtering across the faces of a cubemap is not supported", "clear seamlessCubemap");
  if (request.most_anisotropy > 1 && texture.levels.size() > 1)
    loader::refuse("anisotropic filtering is not supported", "set maxAnisotropy to 1");
  sampler.has_unit_coordinates = sampler.has_unit_coordinates || is_cube;
  sampler.blends_levels = sampler.blends_levels && (is_float || sampler.has_unit_results);
  sampler.border = border_of(texture.format, request);
  // Wrapping and mirroring need unit coordinates.
  for (size_t axis = 0; axis < sampler.modes.size(); ++axis) {
    AddressMode& mode = sampler.modes.at(axis);
    const bool applies =
        mode == AddressMode::border || (mode < AddressMode::border && sampler.has_unit_coordinates);
    if (!applies || axis >= texture.dimensions || (is_cube && !sampler.filters)) mode = AddressMode::clamp;
  }
  return sampler;
}

uint64_t add_object(Call& call, Texture texture, const TextureObject& object) {
  call.device();
  texture.made_at = call.stack();
  const uint64_t handle = machine::add_texture(std::move(texture));
  objects_of(call).live[handle] = object;
  return handle;
}

}  // namespace

uint64_t create_texture(Call& call, const TexelSource& source,
                        const std::optional<SamplingRequest>& sampling) {
  Texture texture = texture_over(call, source);
  if (!sampling) throw CallError{Error::invalid_handle};
  SamplingRequest request = *sampling;
  if (source.kind == SourceKind::linear) {
    // Such memory is only indexed, and gives zeros outside its range.
    request = {
        .sampler = {.modes = {AddressMode::border}, .has_unit_results = request.sampler.has_unit_results},
        .is_srgb = request.is_srgb};
  }
  if (source.kind == SourceKind::mipmap) request.sampler.has_unit_coordinates = true;
  texture.sampler = sampler_of(texture, request, source.array && array_at(call, source.array).shape.is_cube);
  return add_object(call, std::move(texture), {source, *sampling});
}

uint64_t create_surface(Call& call, const TexelSource& source) {
  require(source.kind == SourceKind::array);
  Texture surface = texture_over(call, source);
  surface.is_surface = true;
  return add_object(call, std::move(surface), {source});
}

void destroy_texture_object(Call& call, uint64_t handle) {
  TextureObjects& objects = objects_of(call);
  if (objects.live.erase(handle) == 0) return;
  Retirement& retirement = objects.retiring.emplace_back(handle, call.stack());
  for (const Context& context : call.platform().contexts) {
    for (const auto& [stream, end] : context.unawaited_ends) retirement.users.push_back(end);
  }
  std::erase_if(objects.retiring, [](Retirement& waiting) {
    std::erase_if(waiting.users, [](const OperationPtr& user) { return user->ended_at.has_value(); });
    if (waiting.users.empty()) machine::find_texture(waiting.handle)->destroyed_at = waiting.destroyed_at;
    return waiting.users.empty();
  });
}

const TextureObject& texture_object_at(const Call& call, uint64_t handle) {
  require(objects_of(call).live.contains(handle));
  return objects_of(call).live[handle];
}

}  // namespace warpcheck::device
