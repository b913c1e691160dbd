// Arrays, and texture and surface objects.
#include "device/memory/textures.hpp"

#include "api/driver/calls.hpp"
#include "api/runtime/arrays.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::driver {
namespace {

using machine::TexelFormat;
using SourceKind = TexelSource::Kind;

struct Channel {
  CUarray_format name;
  TexelFormat::Kind kind;
  uint8_t size;
};

constexpr auto kChannels =
    std::to_array<Channel>({{CU_AD_FORMAT_UNSIGNED_INT8, TexelFormat::unsigned_integer, 1},
                            {CU_AD_FORMAT_UNSIGNED_INT16, TexelFormat::unsigned_integer, 2},
                            {CU_AD_FORMAT_UNSIGNED_INT32, TexelFormat::unsigned_integer, 4},
                            {CU_AD_FORMAT_SIGNED_INT8, TexelFormat::signed_integer, 1},
                            {CU_AD_FORMAT_SIGNED_INT16, TexelFormat::signed_integer, 2},
                            {CU_AD_FORMAT_SIGNED_INT32, TexelFormat::signed_integer, 4},
                            {CU_AD_FORMAT_HALF, TexelFormat::floating, 2},
                            {CU_AD_FORMAT_FLOAT, TexelFormat::floating, 4}});

TexelFormat texel_format_of(CUarray_format name, unsigned count) {
  const auto* channel = std::ranges::find(kChannels, name, &Channel::name);
  if (name > CU_AD_FORMAT_FLOAT)
    loader::refuse("block-compressed, planar and self-normalising texel formats are not supported",
                   "use an integer or floating format");
  require(channel != kChannels.end() && (count == 1 || count == 2 || count == 4));
  return {channel->kind, channel->size, static_cast<uint8_t>(count)};
}

CUarray_format name_of_format(const TexelFormat& format) {
  return std::ranges::find_if(kChannels,
                              [&](const Channel& channel) {
                                return channel.kind == format.kind && channel.size == format.channel_size;
                              })
      ->name;
}

ArrayShape shape_of(const CUDA_ARRAY3D_DESCRIPTOR& description) {
  const auto [width, height, depth, format, channels, flags] = description;
  return runtime::with_flags({texel_format_of(format, channels), {width, height, depth}}, flags);
}

void add_array_calls(Calls& calls) {
  calls.add("cuArrayCreate_v2", [](Call& call, ArrayHandle* array, const CUDA_ARRAY_DESCRIPTOR* description) {
    const auto [width, height, format, channels] = given(description);
    given(array) = allocate_array(call, shape_of({width, height, 0, format, channels}));
  });
  calls.add("cuArray3DCreate_v2",
            [](Call& call, ArrayHandle* array, const CUDA_ARRAY3D_DESCRIPTOR* description) {
              given(array) = allocate_array(call, shape_of(given(description)));
            });
  calls.add("cuArrayGetDescriptor_v2", [](Call& call, CUDA_ARRAY_DESCRIPTOR* description, ArrayHandle array) {
    const ArrayShape& shape = array_at(call, array).shape;
    require(shape.texels.depth == 0);
    given(description) = {shape.texels.width, shape.texels.height, name_of_format(shape.format),
                          shape.format.channels};
  });
  calls.add("cuArray3DGetDescriptor_v2", [](Call& call, CUDA_ARRAY3D_DESCRIPTOR* description,
                                            ArrayHandle array) {
    const ArrayShape& shape = array_at(call, array).shape;
    const auto [width, height, depth] = shape.texels;
    given(description) = {
        width, height, depth, name_of_format(shape.format), shape.format.channels, runtime::flags_of(shape)};
  });
  calls.add("cuArrayDestroy", [](Call& call, ArrayHandle array) {
    require(static_cast<bool>(array), Error::invalid_handle);
    free_array(call, array);
  });
  calls.add("cuMipmappedArrayCreate",
            [](Call& call, ArrayHandle* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* description, unsigned levels) {
              given(mipmap) = allocate_mipmap(call, shape_of(given(description)), levels);
            });
  calls.add_twin("cuMipmappedArrayGetLevel", "cudaGetMipmappedArrayLevel");
  calls.add_twin("cuMipmappedArrayDestroy", "cudaFreeMipmappedArray");
}

TexelSource source_of(const CUDA_RESOURCE_DESC& resource) {
  const auto& [linear, rows] = std::tie(resource.res.linear, resource.res.pitch2D);
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY)
    return {SourceKind::array, {address_of(resource.res.array.hArray)}};
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return {SourceKind::mipmap, {address_of(resource.res.mipmap.hMipmappedArray)}};
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR)
    return {.kind = SourceKind::linear,
            .address = linear.devPtr,
            .format = texel_format_of(linear.format, linear.numChannels),
            .pitch = linear.sizeInBytes};
  require(resource.resType == CU_RESOURCE_TYPE_PITCH2D);
  return {SourceKind::rows, {},          rows.devPtr,      texel_format_of(rows.format, rows.numChannels),
          rows.width,       rows.height, rows.pitchInBytes};
}

CUDA_RESOURCE_DESC resource_of(const TexelSource& source) {
  CUDA_RESOURCE_DESC resource{static_cast<CUresourcetype>(source.kind)};
  if (source.kind == SourceKind::linear) {
    resource.res.linear = {source.address, name_of_format(source.format), source.format.channels,
                           source.pitch};
  } else if (source.kind == SourceKind::rows) {
    resource.res.pitch2D = {source.address,         name_of_format(source.format),
                            source.format.channels, source.width,
                            source.height,          source.pitch};
  } else {
    resource.res.array = {static_cast<CUarray>(pointer_to(source.array.value))};
  }
  return resource;
}

// Integers of one or two bytes are read as floats from 0 to 1, unless a flag says otherwise.
bool can_be_scaled(Call& call, const TexelSource& source) {
  const TexelFormat& format = source.array ? array_at(call, source.array).shape.format : source.format;
  return format.kind != TexelFormat::floating && format.channel_size < 4;
}

SamplingRequest sampling_of(const CUDA_TEXTURE_DESC& settings, bool can_scale) {
  const auto mode = [&](size_t axis) {
    return static_cast<machine::AddressMode>(settings.addressMode[axis]);
  };
  const auto has = [&](unsigned flag) { return (settings.flags & flag) != 0; };
  return {.sampler = {.modes = {mode(0), mode(1), mode(2)},
                      .has_unit_coordinates = has(CU_TRSF_NORMALIZED_COORDINATES),
                      .has_unit_results = can_scale && !has(CU_TRSF_READ_AS_INTEGER),
                      .filters = settings.filterMode == CU_TR_FILTER_MODE_LINEAR,
                      .blends_levels = settings.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR,
                      .level_bias = settings.mipmapLevelBias,
                      .least_level = settings.minMipmapLevelClamp,
                      .most_level = settings.maxMipmapLevelClamp},
          .border_colour = std::to_array(settings.borderColor),
          .is_srgb = has(CU_TRSF_SRGB),
          .filters_across_faces = has(CU_TRSF_SEAMLESS_CUBEMAP),
          .is_trilinear_exact = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
          .most_anisotropy = settings.maxAnisotropy};
}

CUDA_TEXTURE_DESC description_of(const SamplingRequest& request, bool can_scale) {
  const machine::Sampler& sampler = request.sampler;
  const auto mode = [&](size_t axis) { return static_cast<CUaddress_mode>(sampler.modes.at(axis)); };
  const auto filter = [](bool blends) { return blends ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT; };
  const auto flag = [](bool is_set, unsigned bit) { return is_set ? bit : 0; };
  const auto [red, green, blue, alpha] = request.border_colour;
  return {.addressMode = {mode(0), mode(1), mode(2)},
          .filterMode = filter(sampler.filters),
          .flags = flag(can_scale && !sampler.has_unit_results, CU_TRSF_READ_AS_INTEGER) |
                   flag(sampler.has_unit_coordinates, CU_TRSF_NORMALIZED_COORDINATES) |
                   flag(request.is_srgb, CU_TRSF_SRGB) |
                   flag(request.filters_across_faces, CU_TRSF_SEAMLESS_CUBEMAP) |
                   flag(request.is_trilinear_exact, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
          .maxAnisotropy = request.most_anisotropy,
          .mipmapFilterMode = filter(sampler.blends_levels),
          .mipmapLevelBias = sampler.level_bias,
          .minMipmapLevelClamp = sampler.least_level,
          .maxMipmapLevelClamp = sampler.most_level,
          .borderColor = {red, green, blue, alpha}};
}

}  // namespace

void add_texture_calls(Calls& calls) {
  add_array_calls(calls);
  calls.add("cuTexObjectCreate", [](Call& call, uint64_t* handle, const CUDA_RESOURCE_DESC* resource,
                                    const CUDA_TEXTURE_DESC* settings, const void* view) {
    if (view != nullptr) loader::refuse("textures with a resource view are not supported");
    const TexelSource source = source_of(given(resource));
    given(handle) = create_texture(call, source, sampling_of(given(settings), can_be_scaled(call, source)));
  });
  calls.add("cuSurfObjectCreate", [](Call& call, uint64_t* handle, const CUDA_RESOURCE_DESC* resource) {
    given(handle) = create_surface(call, source_of(given(resource)));
  });
  calls.add_twin("cuTexObjectDestroy", "cudaDestroyTextureObject");
  calls.add_twin("cuSurfObjectDestroy", "cudaDestroySurfaceObject");
  calls.add("cuTexObjectGetResourceDesc", [](Call& call, CUDA_RESOURCE_DESC* resource, uint64_t handle) {
    given(resource) = resource_of(texture_object_at(call, handle).source);
  });
  calls.add_alias("cuSurfObjectGetResourceDesc", "cuTexObjectGetResourceDesc");
  calls.add("cuTexObjectGetTextureDesc", [](Call& call, CUDA_TEXTURE_DESC* settings, uint64_t handle) {
    const TextureObject& object = texture_object_at(call, handle);
    given(settings) = description_of(object.sampling, can_be_scaled(call, object.source));
  });
  calls.add("cuDeviceGetTexture1DLinearMaxWidth",
            [](Call& call, size_t* width, CUarray_format format, unsigned channels, int device) {
              call.checked_device(device);
              texel_format_of(format, channels);
              given(width) = kMostLinearTexels;
            });
}

}  // namespace warpcheck::driver
