#include "cudart/api/arrays.hpp"

#include <fmt/format.h>

#include "cudart/calls.hpp"
#include "cudart/refusal.hpp"
#include "detect/target.hpp"

namespace warpcheck::cudart {
namespace {

using machine::MemoryKind;

// An array's handle is its address, and a mipmapped array's is that of its first level.
struct Arrays {
  std::map<const void*, Array> all;
  std::map<const void*, std::vector<cudaArray_t>> mipmaps;
};

Arrays& arrays(const Call& call) { return call.context().state<Arrays>(); }

void check_shape(const Array& array) {
  const auto [width, height, depth] = array.extent;
  constexpr unsigned kKnownFlags =
      cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather;
  if ((array.flags & (cudaArraySparse | cudaArrayDeferredMapping)) != 0)
    refuse("sparse arrays and arrays with deferred mapping are not supported", "");
  require(width != 0 && (array.flags & ~kKnownFlags) == 0);
  require(array.has_layers() ? depth != 0 : depth == 0 || height != 0);
  require((array.flags & cudaArrayTextureGather) == 0 || (height != 0 && depth == 0));
  require(!array.is_cube() ||
          (width == height && ((array.flags & cudaArrayLayered) != 0 ? depth % 6 == 0 : depth == 6)));
  const cudaExtent most = array.has_layers() ? cudaExtent{32768, 32768, array.is_cube() ? 6 * 2046U : 2048}
                          : depth != 0       ? cudaExtent{16384, 16384, 16384}
                                             : cudaExtent{131072, 65536, 0};
  require(width <= most.width && height <= most.height && depth <= most.depth);
}

cudaArray_t allocate_array(Call& call, Array array) {
  call.forbid_during_capture();
  array.format = checked_format(array.channels);
  check_shape(array);
  const auto [width, height, depth] = array.extent;
  const auto at_least_one = [](size_t size) { return std::max<int64_t>(static_cast<int64_t>(size), 1); };
  machine::Image& image = array.image;
  image = {0, {at_least_one(width), at_least_one(height), at_least_one(depth)}, width * array.format.size()};
  void* memory = allocate(call, MemoryKind::array, image.address_of_row(0, image.extent[2]));
  image.address = address_of(memory);
  arrays(call).all[memory] = array;
  return static_cast<cudaArray_t>(memory);
}

void free_array(Call& call, cudaArray_t handle) {
  free_when_idle(call, handle, {MemoryKind::array});
  arrays(call).all.erase(handle);
}

cudaMipmappedArray_t allocate_mipmap(Call& call, Array level, unsigned wanted) {
  cudaExtent& extent = level.extent;
  const size_t largest = std::max({extent.width, extent.height, level.has_layers() ? 0 : extent.depth});
  std::vector<cudaArray_t> levels;
  do {
    levels.push_back(allocate_array(call, level));
    for (size_t* size : {&extent.width, &extent.height, &extent.depth}) {
      if (*size > 1 && (size != &extent.depth || !level.has_layers())) *size /= 2;
    }
  } while (levels.size() < wanted && largest >> levels.size() != 0);
  arrays(call).mipmaps[levels[0]] = levels;
  return reinterpret_cast<cudaMipmappedArray_t>(levels[0]);
}

void add_mipmap_calls(Calls& calls) {
  calls.add("cudaMallocMipmappedArray",
            [](Call& call, cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* channels,
               cudaExtent extent, unsigned levels, unsigned flags) {
              given(mipmap) = allocate_mipmap(call, {given(channels), extent, flags, true}, levels);
            });
  calls.add("cudaGetMipmappedArrayLevel",
            [](Call& call, cudaArray_t* array, cudaMipmappedArray_const_t mipmap, unsigned level) {
              require(level < levels_of(call, mipmap).size());
              given(array) = levels_of(call, mipmap)[level];
            });
  calls.add("cudaFreeMipmappedArray", [](Call& call, cudaMipmappedArray_t mipmap) {
    if (mipmap == nullptr) return;
    allocation_to_free(call, mipmap, {MemoryKind::array});
    for (const cudaArray_t level : std::vector(levels_of(call, mipmap))) free_array(call, level);
    arrays(call).mipmaps.erase(mipmap);
  });
}

}  // namespace

machine::TexelFormat checked_format(const cudaChannelFormatDesc& channels) {
  if (channels.f > cudaChannelFormatKindNone)
    refuse("block-compressed, planar and self-normalising texel formats are not supported",
           "use cudaChannelFormatKindSigned, Unsigned or Float");
  const auto [x, y, z, w, kind] = channels;
  const bool has_size = x == 16 || x == 32 || (x == 8 && kind != cudaChannelFormatKindFloat);
  require(has_size && kind != cudaChannelFormatKindNone && (y == 0 || y == x) && (z == 0 || z == y) && w == z,
          cudaErrorInvalidChannelDescriptor);
  return {static_cast<machine::TexelFormat::Kind>(kind), static_cast<uint8_t>(x / 8),
          static_cast<uint8_t>((x + y + z + w) / x)};
}

const Array& array_at(Call& call, cudaArray_const_t handle) {
  const machine::Allocation* allocation = call.memory().find(address_of(handle));
  if (allocation != nullptr && allocation->kind == MemoryKind::array && allocation->is_freed) {
    call.reporter().note_host(call.stack(), report::Kind::use_after_free, 0, [&](report::Finding& finding) {
      finding.message = fmt::format("{} is given a CUDA array that has been freed", call.name());
      detect::add_history(finding, *allocation, call.reporter());
    });
    throw CallError{cudaErrorInvalidResourceHandle, true};
  }
  const auto found = arrays(call).all.find(handle);
  require(found != arrays(call).all.end(), cudaErrorInvalidResourceHandle);
  return found->second;
}

const std::vector<cudaArray_t>& levels_of(Call& call, cudaMipmappedArray_const_t handle) {
  require(array_at(call, reinterpret_cast<cudaArray_const_t>(handle)).is_level &&
              arrays(call).mipmaps.contains(handle),
          cudaErrorInvalidResourceHandle);
  return arrays(call).mipmaps[handle];
}

Strided range_in_array(Call& call, const Array& array, cudaPos start, const Extent& extent) {
  const machine::Image& image = array.image;
  const auto check = [&](const char* units, uint64_t first, uint64_t count, uint64_t size) {
    if (extent.empty() || (first <= size && count <= size - first)) return;
    call.reporter().note_host(call.stack(), report::Kind::out_of_bounds, 0, [&](report::Finding& finding) {
      finding.message = fmt::format("{} goes outside a CUDA array", call.name());
      finding.notes.push_back(
          fmt::format("it copies {} {} to {}, and there are {}", units, first, first + count - 1, size));
      detect::add_history(finding, *call.memory().find(image.address), call.reporter());
    });
    throw CallError{cudaErrorInvalidValue, true};
  };
  check("a row's bytes", start.x, extent.width, image.pitch);
  check("rows", start.y, extent.height, image.extent[1]);
  check("slices", start.z, extent.depth, image.extent[2]);
  const uint64_t slice_pitch = image.pitch * image.extent[1];
  return {image.address + start.z * slice_pitch + start.y * image.pitch + start.x, image.pitch, slice_pitch};
}

void add_array_calls(Calls& calls) {
  calls.add_plain(
      "cudaCreateChannelDesc", +[](int x, int y, int z, int w, cudaChannelFormatKind kind) {
        return cudaChannelFormatDesc{x, y, z, w, kind};
      });
  calls.add("cudaMallocArray", [](Call& call, cudaArray_t* array, const cudaChannelFormatDesc* channels,
                                  size_t width, size_t height, unsigned flags) {
    given(array) = allocate_array(call, {given(channels), {width, height, 0}, flags});
  });
  calls.add("cudaMalloc3DArray",
            [](Call& call, cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
               unsigned flags) { given(array) = allocate_array(call, {given(channels), extent, flags}); });
  calls.add("cudaFreeArray", [](Call& call, cudaArray_t array) {
    // A level belongs to its mipmapped array, and freeing it does nothing.
    const auto found = arrays(call).all.find(array);
    if (found == arrays(call).all.end() || !found->second.is_level) free_array(call, array);
  });
  calls.add("cudaArrayGetInfo", [](Call& call, cudaChannelFormatDesc* channels, cudaExtent* extent,
                                   unsigned* flags, cudaArray_t handle) {
    const Array& array = array_at(call, handle);
    if (channels != nullptr) *channels = array.channels;
    if (extent != nullptr) *extent = array.extent;
    if (flags != nullptr) *flags = array.flags;
  });
  calls.add("cudaGetChannelDesc", [](Call& call, cudaChannelFormatDesc* channels, cudaArray_const_t array) {
    given(channels) = array_at(call, array).channels;
  });
  add_mipmap_calls(calls);
}

}  // namespace warpcheck::cudart
