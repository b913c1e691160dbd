// Texture and surface objects.
#include "device/memory/textures.hpp"

#include <texture_types.h>

#include "api/runtime/arrays.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::runtime {
namespace {

using SourceKind = TexelSource::Kind;

TexelSource source_of(const cudaResourceDesc& resource) {
  const auto& [array, mipmap, linear, rows] =
      std::tie(resource.res.array, resource.res.mipmap, resource.res.linear, resource.res.pitch2D);
  if (resource.resType == cudaResourceTypeArray) return {SourceKind::array, {address_of(array.array)}};
  if (resource.resType == cudaResourceTypeMipmappedArray)
    return {SourceKind::mipmap, {address_of(mipmap.mipmap)}};
  if (resource.resType == cudaResourceTypeLinear)
    return {.kind = SourceKind::linear,
            .address = address_of(linear.devPtr),
            .format = format_of(linear.desc),
            .pitch = linear.sizeInBytes};
  require(resource.resType == cudaResourceTypePitch2D);
  return {SourceKind::rows, {},          address_of(rows.devPtr), format_of(rows.desc),
          rows.width,       rows.height, rows.pitchInBytes};
}

// It sets only the fields that CUDA 12 has.
void describe_source(cudaResourceDesc& resource, const TexelSource& source) {
  constexpr std::array kTypes{cudaResourceTypeArray, cudaResourceTypeMipmappedArray, cudaResourceTypeLinear,
                              cudaResourceTypePitch2D};
  resource.resType = kTypes.at(static_cast<size_t>(source.kind));
  void* start = pointer_to(source.address);
  if (source.kind == SourceKind::linear) {
    resource.res.linear = {start, channels_of(source.format), source.pitch};
  } else if (source.kind == SourceKind::rows) {
    resource.res.pitch2D = {start, channels_of(source.format), source.width, source.height, source.pitch};
  } else {
    resource.res.array = {static_cast<cudaArray_t>(pointer_to(source.array.value))};
  }
}

SamplingRequest sampling_of(const cudaTextureDesc& settings) {
  const auto mode = [&](size_t axis) {
    return static_cast<machine::AddressMode>(settings.addressMode[axis]);
  };
  return {.sampler = {.modes = {mode(0), mode(1), mode(2)},
                      .has_unit_coordinates = settings.normalizedCoords != 0,
                      .has_unit_results = settings.readMode == cudaReadModeNormalizedFloat,
                      .filters = settings.filterMode == cudaFilterModeLinear,
                      .blends_levels = settings.mipmapFilterMode == cudaFilterModeLinear,
                      .level_bias = settings.mipmapLevelBias,
                      .least_level = settings.minMipmapLevelClamp,
                      .most_level = settings.maxMipmapLevelClamp},
          .border_colour = std::to_array(settings.borderColor),
          .is_srgb = settings.sRGB != 0,
          .filters_across_faces = settings.seamlessCubemap != 0,
          .is_trilinear_exact = settings.disableTrilinearOptimization != 0,
          .most_anisotropy = settings.maxAnisotropy};
}

cudaTextureDesc settings_of(const SamplingRequest& request) {
  const machine::Sampler& sampler = request.sampler;
  const auto mode = [&](size_t axis) { return static_cast<cudaTextureAddressMode>(sampler.modes.at(axis)); };
  const auto filter = [](bool blends) { return blends ? cudaFilterModeLinear : cudaFilterModePoint; };
  const auto [red, green, blue, alpha] = request.border_colour;
  return {.addressMode = {mode(0), mode(1), mode(2)},
          .filterMode = filter(sampler.filters),
          .readMode = sampler.has_unit_results ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
          .sRGB = request.is_srgb ? 1 : 0,
          .borderColor = {red, green, blue, alpha},
          .normalizedCoords = sampler.has_unit_coordinates ? 1 : 0,
          .maxAnisotropy = request.most_anisotropy,
          .mipmapFilterMode = filter(sampler.blends_levels),
          .mipmapLevelBias = sampler.level_bias,
          .minMipmapLevelClamp = sampler.least_level,
          .maxMipmapLevelClamp = sampler.most_level,
          .disableTrilinearOptimization = request.is_trilinear_exact ? 1 : 0,
          .seamlessCubemap = request.filters_across_faces ? 1 : 0};
}

}  // namespace

void add_texture_calls(Calls& calls) {
  calls.add("cudaCreateTextureObject", [](Call& call, uint64_t* handle, const cudaResourceDesc* resource,
                                          const cudaTextureDesc* settings, const cudaResourceViewDesc* view) {
    if (view != nullptr) loader::refuse("textures with a resource view are not supported");
    given(handle) =
        create_texture(call, source_of(given(resource)),
                       settings != nullptr ? std::optional(sampling_of(*settings)) : std::nullopt);
  });
  calls.add("cudaCreateSurfaceObject", [](Call& call, uint64_t* handle, const cudaResourceDesc* resource) {
    require(given(resource).resType == cudaResourceTypeArray);
    given(handle) = create_surface(call, source_of(*resource));
  });
  calls.add("cudaDestroyTextureObject",
            [](Call& call, uint64_t handle) { destroy_texture_object(call, handle); });
  calls.add("cudaDestroySurfaceObject",
            [](Call& call, uint64_t handle) { destroy_texture_object(call, handle); });
  calls.add("cudaGetTextureObjectResourceDesc", [](Call& call, cudaResourceDesc* resource, uint64_t handle) {
    describe_source(given(resource), texture_object_at(call, handle).source);
  });
  calls.add_alias("cudaGetSurfaceObjectResourceDesc", "cudaGetTextureObjectResourceDesc");
  calls.add("cudaGetTextureObjectTextureDesc", [](Call& call, cudaTextureDesc* settings, uint64_t handle) {
    given(settings) = settings_of(texture_object_at(call, handle).sampling);
  });
  calls.add("cudaDeviceGetTexture1DLinearMaxWidth",
            [](Call& call, size_t* width, const cudaChannelFormatDesc* channels, int device) {
              call.checked_device(device);
              format_of(given(channels));
              given(width) = kMostLinearTexels;
            });
}

}  // namespace warpcheck::runtime
