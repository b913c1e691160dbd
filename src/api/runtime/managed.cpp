// Managed memory, and advice on where it should lie.
#include <unistd.h>

#include "api/runtime/calls.hpp"
#include "device/memory/allocations.hpp"
#include "device/streams.hpp"

namespace warpcheck::runtime {
namespace {

// A number for each address, which is 0 at first.
class RangeValues {
 public:
  // For the whole pages that the range touches.
  void set(const void* start, size_t size, int value) {
    const uint64_t page = getpagesize();
    const uint64_t begin = address_of(start) / page * page;
    const uint64_t end = machine::round_up(address_of(start) + size, page);
    const int after = std::prev(from_.upper_bound(end))->second;
    from_.erase(from_.lower_bound(begin), from_.upper_bound(end));
    from_[begin] = value;
    from_[end] = after;
  }
  // 0 unless the whole range has one value.
  int common(const void* start, size_t size) const {
    const auto first = std::prev(from_.upper_bound(address_of(start)));
    const auto is_same = [&](const auto& entry) { return entry.second == first->second; };
    return std::all_of(first, from_.lower_bound(address_of(start) + size), is_same) ? first->second : 0;
  }

 private:
  std::map<uint64_t, int> from_{{0, 0}};
};

// There is nowhere else for the pages to be, so advice is only kept for the program to ask about. A place is
// a device's number, or cudaCpuDeviceId, less cudaInvalidDeviceId.
struct Advice {
  RangeValues is_read_mostly;
  RangeValues preferred_place;
  RangeValues prefetched_place;
  std::map<int, RangeValues> is_accessed_by;  // By place.
};

// Before CUDA 13, a location was a device's number.
cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

int place_of(const Call& call, cudaMemLocation location) {
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  return (location.type == cudaMemLocationTypeDevice ? call.checked_device(location.id) : cudaCpuDeviceId) -
         cudaInvalidDeviceId;
}

void advise(const Call& call, const void* start, size_t size, int advice, cudaMemLocation location) {
  managed_allocation_at(call, start, size);
  require(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy);
  auto& kept = call.platform().state<Advice>();
  if (advice <= cudaMemAdviseUnsetReadMostly) {
    kept.is_read_mostly.set(start, size, advice == cudaMemAdviseSetReadMostly ? 1 : 0);
  } else if (advice <= cudaMemAdviseUnsetPreferredLocation) {
    kept.preferred_place.set(start, size,
                             advice == cudaMemAdviseSetPreferredLocation ? place_of(call, location) : 0);
  } else {
    kept.is_accessed_by[place_of(call, location)].set(start, size,
                                                      advice == cudaMemAdviseSetAccessedBy ? 1 : 0);
  }
}

// Nothing moves, but it is still an operation on its stream, and so on the legacy stream it orders the
// others.
void prefetch(Call& call, const void* start, size_t size, cudaMemLocation location, StreamHandle stream) {
  managed_allocation_at(call, start, size);
  call.platform().state<Advice>().prefetched_place.set(start, size, place_of(call, location));
  submit(call, stream_at(call, stream), {});
}

void describe_range(const Call& call, int* out, size_t room, int attribute, const void* start, size_t size) {
  managed_allocation_at(call, start, size);
  require(out != nullptr && size != 0 && room != 0 && room % sizeof(int) == 0);
  require(attribute >= cudaMemRangeAttributeReadMostly &&
          attribute <= cudaMemRangeAttributeLastPrefetchLocationId);
  const auto& kept = call.platform().state<Advice>();
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    const int* end = std::fill_n(out, room / sizeof(int), cudaInvalidDeviceId);
    for (const auto& [place, ranges] : kept.is_accessed_by) {
      if (out != end && ranges.common(start, size) != 0) *out++ = place + cudaInvalidDeviceId;
    }
    return;
  }
  require(room == sizeof(int));
  const bool is_of_prefetch = attribute == cudaMemRangeAttributeLastPrefetchLocation ||
                              attribute >= cudaMemRangeAttributeLastPrefetchLocationType;
  const int device = (is_of_prefetch ? kept.prefetched_place : kept.preferred_place).common(start, size) +
                     cudaInvalidDeviceId;
  if (attribute == cudaMemRangeAttributeReadMostly) {
    *out = kept.is_read_mostly.common(start, size);
  } else if (attribute == cudaMemRangeAttributePreferredLocationType ||
             attribute == cudaMemRangeAttributeLastPrefetchLocationType) {
    *out = device == cudaInvalidDeviceId ? cudaMemLocationTypeInvalid : location_of(device).type;
  } else {
    *out = device;
  }
}

}  // namespace

void add_managed_calls(Calls& calls) {
  calls.add("cudaMallocManaged", [](Call& call, void** pointer, size_t size, unsigned flags) {
    require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    given(pointer) = allocate(call, machine::MemoryKind::managed, size);
  });
  calls.add("cudaMemAdvise@12", [](Call& call, const void* start, size_t size, int advice, int device) {
    advise(call, start, size, advice, location_of(device));
  });
  calls.add("cudaMemAdvise@13",
            [](Call& call, const void* start, size_t size, int advice, cudaMemLocation location) {
              advise(call, start, size, advice, location);
            });
  calls.add_alias("cudaMemAdvise_v2", "cudaMemAdvise@13");
  calls.add("cudaMemPrefetchAsync@12",
            [](Call& call, const void* start, size_t size, int device, StreamHandle stream) {
              prefetch(call, start, size, location_of(device), stream);
            });
  calls.add("cudaMemPrefetchAsync@13", [](Call& call, const void* start, size_t size,
                                          cudaMemLocation location, unsigned flags, StreamHandle stream) {
    require(flags == 0);
    prefetch(call, start, size, location, stream);
  });
  calls.add_alias("cudaMemPrefetchAsync_v2", "cudaMemPrefetchAsync@13");
  calls.add("cudaMemRangeGetAttribute",
            [](Call& call, int* out, size_t room, int attribute, const void* start, size_t size) {
              describe_range(call, out, room, attribute, start, size);
            });
  calls.add("cudaMemRangeGetAttributes",
            [](Call& call, int** outs, const size_t* rooms, const int* attributes, size_t count,
               const void* start, size_t size) {
              for (size_t index = 0; index < count; ++index) {
                describe_range(call, given_array(outs, count)[index], given_array(rooms, count)[index],
                               given_array(attributes, count)[index], start, size);
              }
            });
  // The device can use managed memory while the host does, so attaching it restricts nobody.
  calls.add("cudaStreamAttachMemAsync",
            [](Call& call, StreamHandle handle, void* start, size_t size, unsigned flags) {
              Stream& stream = stream_at(call, handle);
              const machine::Region& whole = managed_allocation_at(call, start, size).region;
              require(size == 0 || size == whole.size);
              require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                      (flags == cudaMemAttachSingle && !stream.is_legacy));
              submit(call, stream, {});
            });
}

}  // namespace warpcheck::runtime
