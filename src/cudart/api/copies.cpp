#include "cudart/api/copies.hpp"

#include "cudart/api/arrays.hpp"
#include "cudart/calls.hpp"
#include "cudart/transfers.hpp"
#include "detect/host_faults.hpp"

namespace warpcheck::cudart {
namespace {

using machine::Action;

constexpr uint64_t kNullReach = 4096;

Strided at(const void* pointer, size_t pitch = 0) { return {address_of(pointer), pitch}; }

void check_range(Call& call, const Strided& range, const Extent& extent, Action action, bool must_be_known) {
  const uint64_t span = range.span_of(extent);
  const machine::Allocation* allocation = allocation_at(call, range.address);
  const bool is_pageable =
      allocation == nullptr && !call.memory().is_device_address(range.address) && range.address >= kNullReach;
  if (allocation != nullptr ? allocation->region.contains(range.address, span)
                            : is_pageable && !must_be_known)
    return;
  detect::report_bad_range(call.reporter(), call.stack(), call.memory(),
                           {call.name(), action, range.address, span});
  throw CallError{cudaErrorInvalidValue, true};
}

bool is_on_host(const Call& call, const Strided& range) {
  const machine::Allocation* allocation = allocation_at(call, range.address);
  return allocation == nullptr || allocation->is_host_visible();
}

void submit_fill(Call& call, const FillWork& fill, std::optional<cudaStream_t> handle) {
  Stream& stream = call.stream(handle.value_or(nullptr));
  if (fill.extent.empty()) return;
  const OperationPtr operation = call.submit(stream, call.work(fill));
  if (!handle && is_on_host(call, fill.to)) call.wait_for(operation);
}

Strided range_in(const cudaPitchedPtr& pointer, const cudaPos& position, const Extent& extent) {
  require(pointer.pitch >= position.x + extent.width || (extent.height <= 1 && extent.depth <= 1),
          cudaErrorInvalidPitchValue);
  require(extent.depth <= 1 || pointer.ysize >= position.y + extent.height);
  const uint64_t slice_pitch = pointer.pitch * pointer.ysize;
  return {address_of(pointer.ptr) + position.z * slice_pitch + position.y * pointer.pitch + position.x,
          pointer.pitch, slice_pitch};
}

// Adds a call and its form with a stream, from one function that checks their arguments.
template <class Check, class Result, class... Parameters>
void add_pair(Calls& calls, const char* name, const char* async_name,
              Result (Check::* /*signature*/)(Call&, Parameters...) const) {
  static constexpr auto kSubmit = [](Call& call, Result work, std::optional<cudaStream_t> stream) {
    if constexpr (std::is_same_v<Result, CopyWork>) {
      submit_copy(call, std::move(work), stream);
    } else {
      submit_fill(call, work, stream);
    }
  };
  calls.add(name, [](Call& call, Parameters... arguments) {
    kSubmit(call, Check()(call, arguments...), std::nullopt);
  });
  calls.add(async_name, [](Call& call, Parameters... arguments, cudaStream_t stream) {
    kSubmit(call, Check()(call, arguments...), stream);
  });
}

template <class Check>
void add_pair(Calls& calls, const char* name, const char* async_name, Check /*check*/) {
  add_pair<Check>(calls, name, async_name, &Check::operator());
}

int checked_direction(int kind, bool is_to_array, bool is_from_array) {
  const bool is_to_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost;
  const bool is_from_host = kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice;
  require(!(is_to_array && is_to_host) && !(is_from_array && is_from_host), cudaErrorInvalidMemcpyDirection);
  return kind;
}

Strided rows_in(Call& call, cudaArray_const_t array, size_t x, size_t y, const Extent& extent) {
  return range_in_array(call, array_at(call, array), {x, y, 0}, extent);
}

// A run of bytes that goes on from row to row.
Strided run_in(Call& call, cudaArray_const_t array, size_t x, size_t y) {
  return rows_in(call, array, x, y, {1});
}

void add_array_copies(Calls& calls) {
  add_pair(calls, "cudaMemcpy2DToArray", "cudaMemcpy2DToArrayAsync",
           [](Call& call, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
              size_t height, int kind) {
             return checked_copy(call, rows_in(call, to, x, y, {width, height}), at(from, pitch),
                                 {width, height}, checked_direction(kind, true, false));
           });
  add_pair(calls, "cudaMemcpy2DFromArray", "cudaMemcpy2DFromArrayAsync",
           [](Call& call, void* to, size_t pitch, cudaArray_t from, size_t x, size_t y, size_t width,
              size_t height, int kind) {
             return checked_copy(call, at(to, pitch), rows_in(call, from, x, y, {width, height}),
                                 {width, height}, checked_direction(kind, false, true));
           });
  add_pair(calls, "cudaMemcpyToArray", "cudaMemcpyToArrayAsync",
           [](Call& call, cudaArray_t to, size_t x, size_t y, const void* from, size_t size, int kind) {
             return checked_copy(call, run_in(call, to, x, y), at(from), {size},
                                 checked_direction(kind, true, false));
           });
  add_pair(calls, "cudaMemcpyFromArray", "cudaMemcpyFromArrayAsync",
           [](Call& call, void* to, cudaArray_t from, size_t x, size_t y, size_t size, int kind) {
             return checked_copy(call, at(to), run_in(call, from, x, y), {size},
                                 checked_direction(kind, false, true));
           });
  calls.add("cudaMemcpy2DArrayToArray",
            [](Call& call, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_t from, size_t from_x,
               size_t from_y, size_t width, size_t height, int kind) {
              const Extent extent{width, height};
              submit_copy(call,
                          checked_copy(call, rows_in(call, to, to_x, to_y, extent),
                                       rows_in(call, from, from_x, from_y, extent), extent,
                                       checked_direction(kind, true, true)),
                          std::nullopt);
            });
  calls.add("cudaMemcpyArrayToArray",
            [](Call& call, cudaArray_t to, size_t to_x, size_t to_y, cudaArray_t from, size_t from_x,
               size_t from_y, size_t size, int kind) {
              submit_copy(call,
                          checked_copy(call, run_in(call, to, to_x, to_y), run_in(call, from, from_x, from_y),
                                       {size}, checked_direction(kind, true, true)),
                          std::nullopt);
            });
}

void add_fills(Calls& calls) {
  add_pair(calls, "cudaMemset", "cudaMemsetAsync", [](Call& call, void* to, int value, size_t size) {
    return checked_fill(call, at(to), {size}, value);
  });
  add_pair(calls, "cudaMemset2D", "cudaMemset2DAsync",
           [](Call& call, void* to, size_t pitch, int value, size_t width, size_t height) {
             return checked_fill(call, at(to, pitch), {width, height}, value);
           });
  add_pair(calls, "cudaMemset3D", "cudaMemset3DAsync",
           [](Call& call, cudaPitchedPtr to, int value, cudaExtent size) {
             return checked_fill(call, {address_of(to.ptr), to.pitch, to.pitch * to.ysize},
                                 {size.width, size.height, size.depth}, value);
           });
}

}  // namespace

CopyWork checked_copy(Call& call, Strided to, Strided from, Extent extent, int kind) {
  call.device();
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (extent.empty()) return {.extent = extent};
  require(extent.height == 1 || (to.pitch >= extent.width && from.pitch >= extent.width),
          cudaErrorInvalidPitchValue);
  // A GPU goes by the addresses, and minds the kind only where it claims that pageable memory is the
  // device's.
  check_range(call, to, extent, Action::write,
              kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
  check_range(call, from, extent, Action::read,
              kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  return {to, from, extent};
}

CopyWork checked_copy(Call& call, const cudaMemcpy3DParms& parameters) {
  const Array* to = parameters.dstArray != nullptr ? &array_at(call, parameters.dstArray) : nullptr;
  const Array* from = parameters.srcArray != nullptr ? &array_at(call, parameters.srcArray) : nullptr;
  require(to == nullptr || from == nullptr || to->format.size() == from->format.size());
  // Where an array takes part, the width counts its texels.
  const uint64_t unit = to != nullptr ? to->format.size() : from != nullptr ? from->format.size() : 1;
  const Extent extent{parameters.extent.width * unit, parameters.extent.height, parameters.extent.depth};
  const auto range = [&](const Array* array, const cudaPitchedPtr& pointer, const cudaPos& position) {
    if (array == nullptr) return range_in(pointer, position, extent);
    require(pointer.ptr == nullptr);
    return range_in_array(call, *array, {position.x * unit, position.y, position.z}, extent);
  };
  const Strided target = range(to, parameters.dstPtr, parameters.dstPos);
  const Strided source = range(from, parameters.srcPtr, parameters.srcPos);
  return checked_copy(call, target, source, extent,
                      checked_direction(parameters.kind, to != nullptr, from != nullptr));
}

FillWork checked_fill(Call& call, Strided to, Extent extent, uint32_t value, uint32_t element_size) {
  call.device();
  if (extent.empty()) return {.extent = extent};
  require(extent.height == 1 || to.pitch >= extent.width);
  check_range(call, to, extent, Action::write, true);
  return {to, extent, value, element_size};
}

Strided range_in_symbol(Call& call, const void* symbol, size_t offset) {
  return {storage_of_symbol(call, symbol).region.address + offset};
}

void submit_copy(Call& call, CopyWork copy, std::optional<cudaStream_t> handle) {
  Stream& stream = call.stream(handle.value_or(nullptr));
  if (!handle) call.forbid_on_capturing(stream);
  if (copy.extent.empty()) return;
  const bool is_to_pageable = allocation_at(call, copy.to.address) == nullptr;
  const bool is_from_pageable = allocation_at(call, copy.from.address) == nullptr;
  const bool waits =
      is_to_pageable || (!handle && (is_on_host(call, copy.to) || is_on_host(call, copy.from)));
  // On an idle device the copy is over before the call returns.
  if (is_from_pageable && !waits && !stream.end.capture && !call.context().executor.is_idle()) stage(copy);
  const OperationPtr operation = call.submit(stream, call.work(std::move(copy)));
  if (waits) call.wait_for(operation);
}

void add_copy_calls(Calls& calls) {
  add_pair(calls, "cudaMemcpy", "cudaMemcpyAsync",
           [](Call& call, void* to, const void* from, size_t size, int kind) {
             return checked_copy(call, at(to), at(from), {size}, kind);
           });
  add_pair(calls, "cudaMemcpy2D", "cudaMemcpy2DAsync",
           [](Call& call, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
              size_t height, int kind) {
             return checked_copy(call, at(to, to_pitch), at(from, from_pitch), {width, height}, kind);
           });
  add_pair(calls, "cudaMemcpy3D", "cudaMemcpy3DAsync", [](Call& call, const cudaMemcpy3DParms* parameters) {
    return checked_copy(call, given(parameters));
  });
  add_pair(calls, "cudaMemcpyPeer", "cudaMemcpyPeerAsync",
           [](Call& call, void* to, int to_device, const void* from, int from_device, size_t size) {
             call.checked_device_index(to_device);
             call.checked_device_index(from_device);
             return checked_copy(call, at(to), at(from), {size}, cudaMemcpyDeviceToDevice);
           });
  add_pair(calls, "cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync",
           [](Call& call, const cudaMemcpy3DPeerParms* parameters) {
             const cudaMemcpy3DPeerParms& copy = given(parameters);
             return checked_copy(call, {copy.srcArray, copy.srcPos, copy.srcPtr, copy.dstArray, copy.dstPos,
                                        copy.dstPtr, copy.extent, cudaMemcpyDeviceToDevice});
           });
  add_pair(calls, "cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync",
           [](Call& call, const void* symbol, const void* from, size_t size, size_t offset, int kind) {
             require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost,
                     cudaErrorInvalidMemcpyDirection);
             return checked_copy(call, range_in_symbol(call, symbol, offset), at(from), {size}, kind);
           });
  add_pair(calls, "cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync",
           [](Call& call, void* to, const void* symbol, size_t size, size_t offset, int kind) {
             require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice,
                     cudaErrorInvalidMemcpyDirection);
             return checked_copy(call, at(to), range_in_symbol(call, symbol, offset), {size}, kind);
           });
  add_array_copies(calls);
  add_fills(calls);
}

}  // namespace warpcheck::cudart
