#include "api/runtime/arrays.hpp"

#include "loader/refusal.hpp"

namespace warpcheck::runtime {
namespace {

constexpr std::array<std::pair<unsigned, bool ArrayShape::*>, 4> kArrayFlags{
    {{cudaArrayLayered, &ArrayShape::is_layered},
     {cudaArrayCubemap, &ArrayShape::is_cube},
     {cudaArraySurfaceLoadStore, &ArrayShape::allows_surfaces},
     {cudaArrayTextureGather, &ArrayShape::allows_gather}}};

ArrayShape shape_of(const cudaChannelFormatDesc* channels, cudaExtent extent, unsigned flags) {
  return with_flags({format_of(given(channels)), {extent.width, extent.height, extent.depth}}, flags);
}

}  // namespace

ArrayShape with_flags(ArrayShape shape, unsigned flags) {
  if ((flags & (cudaArraySparse | cudaArrayDeferredMapping)) != 0)
    loader::refuse("sparse arrays and arrays with deferred mapping are not supported");
  for (const auto& [flag, field] : kArrayFlags) {
    shape.*field = (flags & flag) != 0;
    flags &= ~flag;
  }
  require(flags == 0);
  return shape;
}

unsigned flags_of(const ArrayShape& shape) {
  unsigned flags = 0;
  for (const auto& [flag, field] : kArrayFlags) flags |= shape.*field ? flag : 0;
  return flags;
}

machine::TexelFormat format_of(const cudaChannelFormatDesc& channels) {
  if (channels.f > cudaChannelFormatKindNone)
    loader::refuse("block-compressed, planar and self-normalising texel formats are not supported",
                   "use cudaChannelFormatKindSigned, Unsigned or Float");
  const auto [x, y, z, w, kind] = channels;
  const bool has_size = x == 16 || x == 32 || (x == 8 && kind != cudaChannelFormatKindFloat);
  require(has_size && kind != cudaChannelFormatKindNone && (y == 0 || y == x) && (z == 0 || z == y) && w == z,
          Error::invalid_texel_format);
  return {static_cast<machine::TexelFormat::Kind>(kind), static_cast<uint8_t>(x / 8),
          static_cast<uint8_t>((x + y + z + w) / x)};
}

cudaChannelFormatDesc channels_of(const machine::TexelFormat& format) {
  const auto bits = [&](int channel) { return channel < format.channels ? 8 * format.channel_size : 0; };
  return {bits(0), bits(1), bits(2), bits(3), static_cast<cudaChannelFormatKind>(format.kind)};
}

void add_array_calls(Calls& calls) {
  calls.add_plain(
      "cudaCreateChannelDesc", +[](int x, int y, int z, int w, cudaChannelFormatKind kind) {
        return cudaChannelFormatDesc{x, y, z, w, kind};
      });
  calls.add("cudaMallocArray", [](Call& call, ArrayHandle* array, const cudaChannelFormatDesc* channels,
                                  size_t width, size_t height, unsigned flags) {
    given(array) = allocate_array(call, shape_of(channels, {width, height, 0}, flags));
  });
  calls.add("cudaMalloc3DArray",
            [](Call& call, ArrayHandle* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
               unsigned flags) { given(array) = allocate_array(call, shape_of(channels, extent, flags)); });
  calls.add("cudaFreeArray", [](Call& call, ArrayHandle array) { free_array(call, array); });
  calls.add("cudaArrayGetInfo", [](Call& call, cudaChannelFormatDesc* channels, cudaExtent* extent,
                                   unsigned* flags, ArrayHandle array) {
    const ArrayShape& shape = array_at(call, array).shape;
    set_if_wanted(channels, channels_of(shape.format));
    set_if_wanted(extent, cudaExtent{shape.texels.width, shape.texels.height, shape.texels.depth});
    set_if_wanted(flags, flags_of(shape));
  });
  calls.add("cudaGetChannelDesc", [](Call& call, cudaChannelFormatDesc* channels, ArrayHandle array) {
    given(channels) = channels_of(array_at(call, array).shape.format);
  });
  calls.add("cudaMallocMipmappedArray",
            [](Call& call, ArrayHandle* mipmap, const cudaChannelFormatDesc* channels, cudaExtent extent,
               unsigned levels, unsigned flags) {
              given(mipmap) = allocate_mipmap(call, shape_of(channels, extent, flags), levels);
            });
  calls.add("cudaGetMipmappedArrayLevel",
            [](Call& call, ArrayHandle* array, ArrayHandle mipmap, unsigned level) {
              require(level < levels_of(call, mipmap).size());
              given(array) = levels_of(call, mipmap)[level];
            });
  calls.add("cudaFreeMipmappedArray", [](Call& call, ArrayHandle mipmap) { free_mipmap(call, mipmap); });
}

}  // namespace warpcheck::runtime
