#include "api/driver/copies.hpp"

#include "api/runtime/copies.hpp"

namespace warpcheck::driver {
namespace {

using runtime::PeerCopy;

template <auto Check>
void add_pair(Calls& calls, const std::string& name, const char* version, const char* version_with_stream) {
  runtime::add_transfers<Check>(calls, name + version, name + "Async" + version_with_stream, Check);
}

template <Side To, Side From>
CopyWork copy_of_run(Call& call, uint64_t to, uint64_t from, size_t size) {
  return checked_copy(call, {to}, {from}, {size}, {To, From});
}

uint64_t devices_of(const Call& call, ContextHandle first, ContextHandle second) {
  return bit_of_device(active_context_at(call, first).device) |
         bit_of_device(active_context_at(call, second).device);
}

PeerCopy copy_between_peers(Call& call, uint64_t to, ContextHandle to_context, uint64_t from,
                            ContextHandle from_context, size_t size) {
  const uint64_t devices = devices_of(call, to_context, from_context);
  return {copy_of_run<Side::device, Side::device>(call, to, from, size), devices};
}

// Each end names a kind of memory, and has a field for each kind.
std::pair<CopyEnd, Side> end_of(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array,
                                CopyEnd end) {
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  if (type == CU_MEMORYTYPE_ARRAY) {
    end.array = {address_of(array)};
    require(array != nullptr, Error::invalid_handle);
  } else {
    end.address = type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
  }
  return {end, type == CU_MEMORYTYPE_HOST      ? Side::host
               : type == CU_MEMORYTYPE_UNIFIED ? Side::either
                                               : Side::device};
}

// A pitch or a height that is left 0 is that of the copy itself.
size_t given_or(size_t size, size_t of_copy) { return size != 0 ? size : of_copy; }

// The structs for a box, within a context and between two, have these fields in common.
template <class Box>
CopyWork copy_described_by(Call& call, const Box& box) {
  const auto [to, to_side] = end_of(box.dstMemoryType, box.dstHost, box.dstDevice, box.dstArray,
                                    {.pitch = given_or(box.dstPitch, box.WidthInBytes),
                                     .rows_in_slice = given_or(box.dstHeight, box.Height),
                                     .start = {box.dstXInBytes, box.dstY, box.dstZ}});
  const auto [from, from_side] = end_of(box.srcMemoryType, box.srcHost, box.srcDevice, box.srcArray,
                                        {.pitch = given_or(box.srcPitch, box.WidthInBytes),
                                         .rows_in_slice = given_or(box.srcHeight, box.Height),
                                         .start = {box.srcXInBytes, box.srcY, box.srcZ}});
  return checked_copy_of_box(call, to, from, {box.WidthInBytes, box.Height, box.Depth}, {to_side, from_side});
}

CopyWork copy_of_rows(Call& call, const CUDA_MEMCPY2D* parameters) {
  const CUDA_MEMCPY2D& rows = given(parameters);
  const auto [to, to_side] =
      end_of(rows.dstMemoryType, rows.dstHost, rows.dstDevice, rows.dstArray,
             {.pitch = given_or(rows.dstPitch, rows.WidthInBytes), .start = {rows.dstXInBytes, rows.dstY}});
  const auto [from, from_side] =
      end_of(rows.srcMemoryType, rows.srcHost, rows.srcDevice, rows.srcArray,
             {.pitch = given_or(rows.srcPitch, rows.WidthInBytes), .start = {rows.srcXInBytes, rows.srcY}});
  return checked_copy_of_box(call, to, from, {rows.WidthInBytes, rows.Height}, {to_side, from_side});
}

PeerCopy box_between_peers(Call& call, const CUDA_MEMCPY3D_PEER* box) {
  const uint64_t devices =
      devices_of(call, {address_of(given(box).dstContext)}, {address_of(box->srcContext)});
  return {copy_described_by(call, *box), devices};
}

template <Side From>
CopyWork copy_to_array(Call& call, ArrayHandle to, size_t offset, uint64_t from, size_t size) {
  return checked_copy(call, range_in_array(call, to, {offset}, {size}), {from}, {size}, {Side::device, From});
}

template <Side To>
CopyWork copy_from_array(Call& call, uint64_t to, ArrayHandle from, size_t offset, size_t size) {
  return checked_copy(call, {to}, range_in_array(call, from, {offset}, {size}), {size}, {To, Side::device});
}

CopyWork copy_between_arrays(Call& call, ArrayHandle to, size_t to_offset, ArrayHandle from,
                             size_t from_offset, size_t size) {
  return copy_to_array<Side::device>(call, to, to_offset,
                                     range_in_array(call, from, {from_offset}, {size}).address, size);
}

template <class Element>
FillWork fill_of_rows(Call& call, uint64_t to, size_t pitch, Element value, size_t count, size_t height) {
  require(to % sizeof value == 0 && (height <= 1 || pitch % sizeof value == 0) &&
          count <= SIZE_MAX / sizeof value);
  return checked_fill(call, {to, pitch}, {count * sizeof value, height}, value, sizeof value);
}

template <class Element>
FillWork fill_of_run(Call& call, uint64_t to, Element value, size_t count) {
  return fill_of_rows(call, to, 0, value, count, 1);
}

template <class Element>
void add_fills(Calls& calls) {
  const std::string bits = std::to_string(8 * sizeof(Element));
  add_pair<fill_of_run<Element>>(calls, "cuMemsetD" + bits, "_v2", "");
  add_pair<fill_of_rows<Element>>(calls, "cuMemsetD2D" + bits, "_v2", "");
}

template <auto Check>
void add_without_stream(Calls& calls, const char* symbol) {
  runtime::add_transfers<Check>(calls, symbol, "", Check);
}

}  // namespace

CopyWork copy_of_box(Call& call, const CUDA_MEMCPY3D* parameters) {
  return copy_described_by(call, given(parameters));
}

void add_copy_calls(Calls& calls) {
  add_pair<copy_of_run<Side::either, Side::either>>(calls, "cuMemcpy", "", "");
  add_pair<copy_of_run<Side::device, Side::host>>(calls, "cuMemcpyHtoD", "_v2", "_v2");
  add_pair<copy_of_run<Side::host, Side::device>>(calls, "cuMemcpyDtoH", "_v2", "_v2");
  add_pair<copy_of_run<Side::device, Side::device>>(calls, "cuMemcpyDtoD", "_v2", "_v2");
  add_pair<copy_between_peers>(calls, "cuMemcpyPeer", "", "");
  add_pair<copy_of_rows>(calls, "cuMemcpy2D", "_v2", "_v2");
  calls.add_alias("cuMemcpy2DUnaligned_v2", "cuMemcpy2D_v2");
  add_pair<copy_of_box>(calls, "cuMemcpy3D", "_v2", "_v2");
  add_pair<box_between_peers>(calls, "cuMemcpy3DPeer", "", "");
  add_pair<copy_to_array<Side::host>>(calls, "cuMemcpyHtoA", "_v2", "_v2");
  add_pair<copy_from_array<Side::host>>(calls, "cuMemcpyAtoH", "_v2", "_v2");
  add_without_stream<copy_to_array<Side::device>>(calls, "cuMemcpyDtoA_v2");
  add_without_stream<copy_from_array<Side::device>>(calls, "cuMemcpyAtoD_v2");
  add_without_stream<copy_between_arrays>(calls, "cuMemcpyAtoA_v2");
  calls.add_twin("cuMemcpyBatchAsync", "cudaMemcpyBatchAsync@12");
  calls.add_twin("cuMemcpyBatchAsync_v2", "cudaMemcpyBatchAsync@13");
  add_fills<uint8_t>(calls);
  add_fills<uint16_t>(calls);
  add_fills<uint32_t>(calls);
}

}  // namespace warpcheck::driver
