#include "api/runtime/copies.hpp"

#include "api/runtime/registration.hpp"
#include "device/execution/transfers.hpp"

namespace warpcheck::runtime {
namespace {

Strided rows_at(const void* pointer, size_t pitch = 0) { return {address_of(pointer), pitch}; }

Direction direction_of(int kind) {
  constexpr std::array<Direction, 5> kDirections{{{Side::host, Side::host},
                                                  {Side::device, Side::host},
                                                  {Side::host, Side::device},
                                                  {Side::device, Side::device},
                                                  {}}};
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, Error::invalid_copy_direction);
  return kDirections.at(kind);
}

// The same, where an end is a symbol or an array, and so cannot be the host's.
Direction direction_of(int kind, bool is_to_device, bool is_from_device) {
  const Direction direction = direction_of(kind);
  require((!is_to_device || direction.to != Side::host) && (!is_from_device || direction.from != Side::host),
          Error::invalid_copy_direction);
  return direction;
}

uint64_t peers_of(const Call& call, int first, int second) {
  return bit_of_device(call.checked_device(first)) | bit_of_device(call.checked_device(second));
}

template <auto Check>
void add_pair(Calls& calls, const std::string& name) {
  add_transfers<Check>(calls, name, name + "Async", Check);
}

CopyWork copy_of_rows(Call& call, void* to, size_t to_pitch, const void* from, size_t from_pitch,
                      size_t width, size_t height, int kind) {
  return checked_copy(call, rows_at(to, to_pitch), rows_at(from, from_pitch), {width, height},
                      direction_of(kind));
}

PeerCopy peer_copy(Call& call, void* to, int to_device, const void* from, int from_device, size_t size) {
  const uint64_t devices = peers_of(call, to_device, from_device);
  return {linear_copy(call, to, from, size, cudaMemcpyDeviceToDevice), devices};
}

PeerCopy peer_box_copy(Call& call, const cudaMemcpy3DPeerParms* parameters) {
  const cudaMemcpy3DPeerParms& copy = given(parameters);
  const uint64_t devices = peers_of(call, copy.dstDevice, copy.srcDevice);
  const cudaMemcpy3DParms plain{copy.srcArray, copy.srcPos, copy.srcPtr, copy.dstArray,
                                copy.dstPos,   copy.dstPtr, copy.extent, cudaMemcpyDeviceToDevice};
  return {box_copy(call, &plain), devices};
}

CopyWork rows_to_array(Call& call, ArrayHandle to, size_t x, size_t y, const void* from, size_t pitch,
                       size_t width, size_t height, int kind) {
  const Direction direction = direction_of(kind, true, false);
  return checked_copy(call, range_in_array(call, to, {x, y}, {width, height}), rows_at(from, pitch),
                      {width, height}, direction);
}

CopyWork rows_from_array(Call& call, void* to, size_t pitch, ArrayHandle from, size_t x, size_t y,
                         size_t width, size_t height, int kind) {
  const Direction direction = direction_of(kind, false, true);
  return checked_copy(call, rows_at(to, pitch), range_in_array(call, from, {x, y}, {width, height}),
                      {width, height}, direction);
}

// The start of a run of bytes, which may go on from row to row.
Strided run_in(Call& call, ArrayHandle array, size_t x, size_t y) {
  return range_in_array(call, array, {x, y}, {1});
}

CopyWork run_to_array(Call& call, ArrayHandle to, size_t x, size_t y, const void* from, size_t size,
                      int kind) {
  const Direction direction = direction_of(kind, true, false);
  return checked_copy(call, run_in(call, to, x, y), rows_at(from), {size}, direction);
}

CopyWork run_from_array(Call& call, void* to, ArrayHandle from, size_t x, size_t y, size_t size, int kind) {
  const Direction direction = direction_of(kind, false, true);
  return checked_copy(call, rows_at(to), run_in(call, from, x, y), {size}, direction);
}

FillWork linear_fill(Call& call, void* to, int value, size_t size) {
  return checked_fill(call, rows_at(to), {size}, value);
}

FillWork fill_of_rows(Call& call, void* to, size_t pitch, int value, size_t width, size_t height) {
  return checked_fill(call, rows_at(to, pitch), {width, height}, value);
}

FillWork box_fill(Call& call, cudaPitchedPtr to, int value, cudaExtent size) {
  return checked_fill(call, {address_of(to.ptr), to.pitch, to.pitch * to.ysize},
                      {size.width, size.height, size.depth}, value);
}

void add_copies_between_arrays(Calls& calls) {
  calls.add(
      "cudaMemcpy2DArrayToArray", [](Call& call, ArrayHandle to, size_t to_x, size_t to_y, ArrayHandle from,
                                     size_t from_x, size_t from_y, size_t width, size_t height, int kind) {
        const CopyEnd target{.array = to, .start = {to_x, to_y}};
        const CopyEnd source{.array = from, .start = {from_x, from_y}};
        require(to && from, Error::invalid_handle);
        submit_copy(call, checked_copy_of_box(call, target, source, {width, height}, direction_of(kind)),
                    std::nullopt);
      });
  calls.add("cudaMemcpyArrayToArray",
            [](Call& call, ArrayHandle to, size_t to_x, size_t to_y, ArrayHandle from, size_t from_x,
               size_t from_y, size_t size, int kind) {
              const Direction direction = direction_of(kind, true, true);
              submit_copy(call,
                          checked_copy(call, run_in(call, to, to_x, to_y), run_in(call, from, from_x, from_y),
                                       {size}, direction),
                          std::nullopt);
            });
}

// All are checked before any is issued. The attributes, which say when a source may be reused, are not looked
// at.
// Each of a batch's attributes holds from the copy at its start until that of the next.
struct BatchAttributes {
  std::span<const cudaMemcpyAttributes> attributes;
  std::span<const size_t> starts;
};

void copy_batch(Call& call, void* const* to, const void* const* from, const size_t* sizes, size_t count,
                BatchAttributes rules, StreamHandle stream) {
  const auto [attributes, starts] = rules;
  require(count != 0 && !stream_for_work(call, stream).is_legacy);
  require(!starts.empty() && starts[0] == 0 && starts.back() < count && std::ranges::is_sorted(starts));
  std::vector<CopyWork> copies;
  copies.reserve(count);
  for (size_t index = 0; index < count; ++index) {
    const auto order =
        attributes[std::ranges::upper_bound(starts, index) - starts.begin() - 1].srcAccessOrder;
    require(order >= cudaMemcpySrcAccessOrderStream && order <= cudaMemcpySrcAccessOrderAny);
    CopyWork& copy =
        copies.emplace_back(linear_copy(call, given_array(to, count)[index], given_array(from, count)[index],
                                        given_array(sizes, count)[index], cudaMemcpyDefault));
    const machine::Allocation* source = call.platform().machine.memory.find(copy.from.address);
    if (order == cudaMemcpySrcAccessOrderDuringApiCall && (source == nullptr || source->is_host_visible()))
      stage(copy);
  }
  for (CopyWork& copy : copies) submit_copy(call, std::move(copy), stream);
}

void add_batches(Calls& calls) {
  calls.add("cudaMemcpyBatchAsync@12",
            [](Call& call, void* const* to, const void* const* from, const size_t* sizes, size_t count,
               const cudaMemcpyAttributes* attributes, const size_t* starts, size_t rules, size_t* failed_at,
               StreamHandle stream) {
              set_if_wanted(failed_at, SIZE_MAX);
              copy_batch(call, to, from, sizes, count,
                         {given_array(attributes, rules), given_array(starts, rules)}, stream);
            });
  calls.add(
      "cudaMemcpyBatchAsync@13",
      [](Call& call, void* const* to, const void* const* from, const size_t* sizes, size_t count,
         const cudaMemcpyAttributes* attributes, const size_t* starts, size_t rules, StreamHandle stream) {
        copy_batch(call, to, from, sizes, count, {given_array(attributes, rules), given_array(starts, rules)},
                   stream);
      });
}

}  // namespace

CopyWork linear_copy(Call& call, void* to, const void* from, size_t size, int kind) {
  return checked_copy(call, rows_at(to), rows_at(from), {size}, direction_of(kind));
}

CopyWork copy_to_symbol(Call& call, const void* symbol, const void* from, size_t size, size_t offset,
                        int kind) {
  const Direction direction = direction_of(kind, true, false);
  return checked_copy(call, {storage_of_symbol(call, symbol).region.address + offset}, rows_at(from), {size},
                      direction);
}

CopyWork copy_from_symbol(Call& call, void* to, const void* symbol, size_t size, size_t offset, int kind) {
  const Direction direction = direction_of(kind, false, true);
  return checked_copy(call, rows_at(to), {storage_of_symbol(call, symbol).region.address + offset}, {size},
                      direction);
}

CopyWork box_copy(Call& call, const cudaMemcpy3DParms* parameters) {
  const cudaMemcpy3DParms& copy = given(parameters);
  const auto texel_size = [&](cudaArray_t array) -> uint64_t {
    return array != nullptr ? array_at(call, {address_of(array)}).shape.format.size() : 0;
  };
  const uint64_t to_size = texel_size(copy.dstArray);
  const uint64_t from_size = texel_size(copy.srcArray);
  require(to_size == 0 || from_size == 0 || to_size == from_size);
  // Where an array takes part, the width counts its texels.
  const uint64_t unit = std::max({to_size, from_size, uint64_t{1}});
  const auto end_of = [&](cudaArray_t array, const cudaPitchedPtr& rows, const cudaPos& start) {
    return CopyEnd{{address_of(array)},
                   address_of(rows.ptr),
                   rows.pitch,
                   rows.ysize,
                   {array != nullptr ? start.x * unit : start.x, start.y, start.z}};
  };
  return checked_copy_of_box(
      call, end_of(copy.dstArray, copy.dstPtr, copy.dstPos), end_of(copy.srcArray, copy.srcPtr, copy.srcPos),
      {copy.extent.width * unit, copy.extent.height, copy.extent.depth}, direction_of(copy.kind));
}

void add_copy_calls(Calls& calls) {
  add_pair<linear_copy>(calls, "cudaMemcpy");
  add_pair<copy_of_rows>(calls, "cudaMemcpy2D");
  add_pair<box_copy>(calls, "cudaMemcpy3D");
  add_pair<peer_copy>(calls, "cudaMemcpyPeer");
  add_pair<peer_box_copy>(calls, "cudaMemcpy3DPeer");
  add_pair<copy_to_symbol>(calls, "cudaMemcpyToSymbol");
  add_pair<copy_from_symbol>(calls, "cudaMemcpyFromSymbol");
  add_pair<rows_to_array>(calls, "cudaMemcpy2DToArray");
  add_pair<rows_from_array>(calls, "cudaMemcpy2DFromArray");
  add_pair<run_to_array>(calls, "cudaMemcpyToArray");
  add_pair<run_from_array>(calls, "cudaMemcpyFromArray");
  add_copies_between_arrays(calls);
  add_batches(calls);
  add_pair<linear_fill>(calls, "cudaMemset");
  add_pair<fill_of_rows>(calls, "cudaMemset2D");
  add_pair<box_fill>(calls, "cudaMemset3D");
}

}  // namespace warpcheck::runtime
