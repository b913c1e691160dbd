#include "device/memory/arrays.hpp"

#include <fmt/format.h>

#include "detect/target.hpp"

namespace warpcheck::device {
namespace {

using machine::MemoryKind;

struct Arrays {
  std::map<ArrayHandle, Array> all;
  std::map<ArrayHandle, std::vector<ArrayHandle>> mipmaps;
};

Arrays& arrays_of(const Call& call) { return call.platform().state<Arrays>(); }

void check_shape(const ArrayShape& shape) {
  const auto [width, height, depth] = shape.texels;
  require(width != 0 && (shape.has_layers() ? depth != 0 : depth == 0 || height != 0));
  require(!shape.allows_gather || (height != 0 && depth == 0));
  require(!shape.is_cube || (width == height && (shape.is_layered ? depth % 6 == 0 : depth == 6)));
  const Extent most = shape.has_layers() ? Extent{32768, 32768, shape.is_cube ? 6 * 2046U : 2048}
                      : depth != 0       ? Extent{16384, 16384, 16384}
                                         : Extent{131072, 65536, 0};
  require(width <= most.width && height <= most.height && depth <= most.depth);
}

void free_texels(Call& call, ArrayHandle handle) {
  free_memory(call, pointer_to(handle.value), {MemoryKind::array});
  arrays_of(call).all.erase(handle);
}

}  // namespace

ArrayHandle allocate_array(Call& call, const ArrayShape& shape) {
  check_shape(shape);
  const auto [width, height, depth] = shape.texels;
  const auto at_least_one = [](uint64_t size) { return std::max<int64_t>(static_cast<int64_t>(size), 1); };
  machine::Image image{
      0, {at_least_one(width), at_least_one(height), at_least_one(depth)}, width * shape.format.size()};
  image.address = address_of(allocate(call, MemoryKind::array, image.address_of_row(0, image.extent[2])));
  arrays_of(call).all[{image.address}] = {shape, image};
  return {image.address};
}

void free_array(Call& call, ArrayHandle handle) {
  const auto found = arrays_of(call).all.find(handle);
  if (found == arrays_of(call).all.end() || !found->second.is_level) free_texels(call, handle);
}

const Array& array_at(Call& call, ArrayHandle handle) {
  const machine::Allocation* allocation = call.memory().find(handle.value);
  if (allocation != nullptr && allocation->kind == MemoryKind::array && allocation->is_freed) {
    call.fail(Error::invalid_handle, report::Kind::use_after_free, [&](report::Finding& finding) {
      finding.message = fmt::format("{} is given a CUDA array that has been freed", call.name());
      detect::add_history(finding, *allocation, call.reporter());
    });
  }
  const auto found = arrays_of(call).all.find(handle);
  require(found != arrays_of(call).all.end(), Error::invalid_handle);
  return found->second;
}

ArrayHandle allocate_mipmap(Call& call, ArrayShape shape, unsigned levels) {
  Extent& texels = shape.texels;
  const uint64_t largest = std::max({texels.width, texels.height, shape.has_layers() ? 0 : texels.depth});
  std::vector<ArrayHandle> made;
  do {
    made.push_back(allocate_array(call, shape));
    arrays_of(call).all[made.back()].is_level = true;
    for (uint64_t* size : {&texels.width, &texels.height, &texels.depth}) {
      if (*size > 1 && (size != &texels.depth || !shape.has_layers())) *size /= 2;
    }
  } while (made.size() < levels && largest >> made.size() != 0);
  arrays_of(call).mipmaps[made[0]] = made;
  return made[0];
}

void free_mipmap(Call& call, ArrayHandle handle) {
  if (!handle) return;
  allocation_to_free(call, pointer_to(handle.value), {MemoryKind::array});
  for (const ArrayHandle level : std::vector(levels_of(call, handle))) free_texels(call, level);
  arrays_of(call).mipmaps.erase(handle);
}

const std::vector<ArrayHandle>& levels_of(Call& call, ArrayHandle handle) {
  require(array_at(call, handle).is_level && arrays_of(call).mipmaps.contains(handle), Error::invalid_handle);
  return arrays_of(call).mipmaps[handle];
}

Strided range_in_array(Call& call, ArrayHandle handle, Offset start, const Extent& extent) {
  const machine::Image& image = array_at(call, handle).image;
  const auto check = [&](const char* units, uint64_t first, uint64_t count, uint64_t size) {
    if (extent.empty() || (first <= size && count <= size - first)) return;
    call.fail(Error::invalid_value, report::Kind::out_of_bounds, [&](report::Finding& finding) {
      finding.message = fmt::format("{} goes outside a CUDA array", call.name());
      finding.notes.push_back(
          fmt::format("it copies {} {} to {}, and there are {}", units, first, first + count - 1, size));
      detect::add_history(finding, *call.memory().find(image.address), call.reporter());
    });
  };
  check("a row's bytes", start.x, extent.width, image.pitch);
  check("rows", start.y, extent.height, image.extent[1]);
  check("slices", start.z, extent.depth, image.extent[2]);
  const uint64_t slice_pitch = image.pitch * image.extent[1];
  return {image.address + start.z * slice_pitch + start.y * image.pitch + start.x, image.pitch, slice_pitch};
}

}  // namespace warpcheck::device
