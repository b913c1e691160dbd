// Texture and surface objects.
#include "cudart/api/arrays.hpp"
#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"
#include "machine/isa/float_formats.hpp"

namespace warpcheck::cudart {
namespace {

using machine::AddressMode;
using machine::TexelFormat;
using machine::Texture;

constexpr uint64_t kPitchAlignment = 32;
constexpr uint64_t kMostLinearTexels = 1 << 28;
// CUDA 13 added fields after these.
constexpr size_t kResourceSize = offsetof(cudaResourceDesc, res) + sizeof(cudaResourceDesc{}.res.pitch2D);

struct Object {
  cudaResourceDesc resource{};
  cudaTextureDesc settings{};
};

// Programs destroy an object straight after the launch that uses it, so it lasts until such work has ended.
struct Retirement {
  uint64_t handle;
  machine::CallStack destroyed_at;
  std::vector<OperationPtr> users;
};

struct Objects {
  std::map<uint64_t, Object> live;
  std::vector<Retirement> retiring;
};

Objects& objects(const Call& call) { return call.context().state<Objects>(); }

// A size that overruns the allocation is accepted, as on a GPU. A fetch from beyond it is reported.
Texture over_memory(Call& call, const void* start, const cudaChannelFormatDesc& channels,
                    uint32_t dimensions) {
  const TexelFormat format = checked_format(channels);
  require(allocation_at(call, address_of(start)) != nullptr &&
          address_of(start) % machine::Memory::kAlignment == 0);
  return {.dimensions = dimensions, .format = format, .levels = {{address_of(start)}}};
}

Texture over_arrays(Call& call, std::span<const cudaArray_t> levels) {
  const Array& first = array_at(call, levels[0]);
  Texture texture{.dimensions = first.dimensions(), .format = first.format};
  for (const cudaArray_t level : levels) texture.levels.push_back(array_at(call, level).image);
  return texture;
}

std::span<const cudaArray_t> arrays_in(Call& call, const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeArray) return {&resource.res.array.array, 1};
  if (resource.resType == cudaResourceTypeMipmappedArray) return levels_of(call, resource.res.mipmap.mipmap);
  return {};
}

Texture texture_over(Call& call, const cudaResourceDesc& resource) {
  if (const auto levels = arrays_in(call, resource); !levels.empty()) return over_arrays(call, levels);
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [start, channels, size] = resource.res.linear;
    Texture texture = over_memory(call, start, channels, 1);
    require(size / texture.format.size() <= kMostLinearTexels);
    texture.levels[0].extent[0] = static_cast<int64_t>(size / texture.format.size());
    return texture;
  }
  const auto& [start, channels, width, height, pitch] = resource.res.pitch2D;
  require(resource.resType == cudaResourceTypePitch2D && pitch % kPitchAlignment == 0);
  require(width - 1 < 131072 && height - 1 < 65000 && pitch < 1 << 21);
  Texture texture = over_memory(call, start, channels, 2);
  texture.levels[0].extent = {static_cast<int64_t>(width), static_cast<int64_t>(height), 1};
  texture.levels[0].pitch = pitch;
  return texture;
}

// The colour is cut down to what a texel can hold. An integer takes the float's own bits.
machine::Texel border_of(const TexelFormat& format, const cudaTextureDesc& settings) {
  using namespace machine::isa;
  machine::Texel texel{};
  for (size_t channel = 0; channel < format.channels; ++channel) {
    const float colour = settings.borderColor[channel];
    auto bits = std::bit_cast<uint32_t>(colour);
    if (format.kind == TexelFormat::floating && format.channel_size == 2)
      bits = encode(kF16, colour, Rounding::toward_zero);
    if (settings.readMode == cudaReadModeNormalizedFloat) {
      const bool is_signed = format.kind == TexelFormat::signed_integer;
      const int largest = (1 << (8 * format.channel_size - (is_signed ? 1 : 0))) - 1;
      bits = static_cast<int32_t>(std::fmin(std::fmax(colour, is_signed ? -1.0 : 0.0), 1.0) * largest);
    }
    std::memcpy(&texel[channel * format.channel_size], &bits, format.channel_size);
  }
  return texel;
}

machine::Sampler sampler_of(const Texture& texture, const cudaTextureDesc& settings, bool is_cube) {
  machine::Sampler sampler{.has_unit_coordinates = settings.normalizedCoords != 0 || is_cube,
                           .has_unit_results = settings.readMode == cudaReadModeNormalizedFloat,
                           .filters = settings.filterMode == cudaFilterModeLinear,
                           .blends_levels = settings.mipmapFilterMode == cudaFilterModeLinear,
                           .level_bias = settings.mipmapLevelBias,
                           .least_level = settings.minMipmapLevelClamp,
                           .most_level = settings.maxMipmapLevelClamp};
  const bool is_float = texture.format.kind == TexelFormat::floating;
  const bool can_scale = !is_float && texture.format.channel_size < 4;
  require(!sampler.filters || is_float || (can_scale && sampler.has_unit_results),
          cudaErrorInvalidFilterSetting);
  require(!sampler.has_unit_results || can_scale, cudaErrorInvalidNormSetting);
  if (settings.sRGB != 0 && sampler.has_unit_results) refuse("sRGB textures are not supported", "");
  if (settings.seamlessCubemap != 0 && is_cube && sampler.filters)
    refuse("filtering across the faces of a cubemap is not supported", "clear seamlessCubemap");
  if (settings.maxAnisotropy > 1 && texture.levels.size() > 1)
    refuse("anisotropic filtering is not supported", "set maxAnisotropy to 1");
  sampler.blends_levels = sampler.blends_levels && (is_float || sampler.has_unit_results);
  sampler.border = border_of(texture.format, settings);
  if (is_cube && !sampler.filters) return sampler;
  for (size_t axis = 0; axis < texture.dimensions; ++axis) {
    const auto mode = static_cast<AddressMode>(settings.addressMode[axis]);
    if (mode == AddressMode::border || (mode < AddressMode::border && sampler.has_unit_coordinates))
      sampler.modes.at(axis) = mode;
  }
  return sampler;
}

uint64_t add_object(Call& call, Texture texture, const cudaResourceDesc& resource,
                    const cudaTextureDesc& settings) {
  call.device();
  texture.made_at = call.stack();
  const uint64_t handle = machine::add_texture(std::move(texture));
  Object& object = objects(call).live[handle];
  std::memcpy(&object.resource, &resource, kResourceSize);
  object.settings = settings;
  return handle;
}

uint64_t create_texture(Call& call, const cudaResourceDesc& resource, const cudaTextureDesc* given_settings) {
  Texture texture = texture_over(call, resource);
  require(given_settings != nullptr, cudaErrorInvalidResourceHandle);
  cudaTextureDesc settings = *given_settings;
  if (resource.resType == cudaResourceTypeLinear) {
    // Such memory is only indexed, and gives zeros outside its range.
    settings = {.addressMode = {cudaAddressModeBorder}, .readMode = settings.readMode, .sRGB = settings.sRGB};
  }
  if (resource.resType == cudaResourceTypeMipmappedArray) settings.normalizedCoords = 1;
  const std::span<const cudaArray_t> levels = arrays_in(call, resource);
  texture.sampler = sampler_of(texture, settings, !levels.empty() && array_at(call, levels[0]).is_cube());
  return add_object(call, std::move(texture), resource, *given_settings);
}

void destroy(Call& call, uint64_t handle) {
  Objects& all = objects(call);
  if (all.live.erase(handle) == 0) return;
  Retirement& retirement = all.retiring.emplace_back(handle, call.stack());
  for (const Device& device : call.context().devices) {
    for (const auto& stream : device.streams) retirement.users.push_back(stream->end.operation);
  }
  std::erase_if(all.retiring, [](Retirement& waiting) {
    std::erase_if(waiting.users, [](const OperationPtr& user) { return !user || user->ended_at; });
    if (waiting.users.empty()) machine::find_texture(waiting.handle)->destroyed_at = waiting.destroyed_at;
    return waiting.users.empty();
  });
}

const Object& object_at(const Call& call, uint64_t handle) {
  require(objects(call).live.contains(handle));
  return objects(call).live[handle];
}

}  // namespace

void add_texture_calls(Calls& calls) {
  calls.add("cudaCreateTextureObject", [](Call& call, uint64_t* handle, const cudaResourceDesc* resource,
                                          const cudaTextureDesc* settings, const cudaResourceViewDesc* view) {
    if (view != nullptr) refuse("textures with a resource view are not supported", "");
    given(handle) = create_texture(call, given(resource), settings);
  });
  calls.add("cudaCreateSurfaceObject", [](Call& call, uint64_t* handle, const cudaResourceDesc* resource) {
    require(given(resource).resType == cudaResourceTypeArray);
    Texture surface = texture_over(call, *resource);
    surface.is_surface = true;
    given(handle) = add_object(call, std::move(surface), *resource, {});
  });
  calls.add("cudaDestroyTextureObject", [](Call& call, uint64_t handle) { destroy(call, handle); });
  calls.add("cudaDestroySurfaceObject", [](Call& call, uint64_t handle) { destroy(call, handle); });
  calls.add("cudaGetTextureObjectResourceDesc", [](Call& call, char* resource, uint64_t handle) {
    std::memcpy(&given(resource), &object_at(call, handle).resource, kResourceSize);
  });
  calls.add_alias("cudaGetSurfaceObjectResourceDesc", "cudaGetTextureObjectResourceDesc");
  calls.add("cudaGetTextureObjectTextureDesc", [](Call& call, cudaTextureDesc* settings, uint64_t handle) {
    given(settings) = object_at(call, handle).settings;
  });
  calls.add("cudaDeviceGetTexture1DLinearMaxWidth",
            [](Call& call, size_t* width, const cudaChannelFormatDesc* channels, int device) {
              call.checked_device_index(device);
              checked_format(given(channels));
              given(width) = kMostLinearTexels;
            });
}

}  // namespace warpcheck::cudart
