#include "device/contexts.hpp"

#include "detect/host_faults.hpp"
#include "device/graphs/capture.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

void free_memory_on(Call& call, int device) {
  std::vector<machine::Allocation*> allocations = call.memory().live_allocations();
  std::erase_if(allocations, [&](const machine::Allocation* allocation) {
    const bool is_managed_variable =
        allocation->kind == machine::MemoryKind::managed && allocation->region.variable != nullptr;
    return allocation->device != device || allocation->is_stream_ordered || is_managed_variable;
  });
  if (call.platform().settings.checks_leaks) detect::report_leaks(call.reporter(), allocations);
  for (machine::Allocation* allocation : allocations) call.memory().free(*allocation, call.stack());
  call.platform().runner.collect();
}

}  // namespace

void synchronize_context(Call& call) {
  forbid_capture_on_device(call, call.device());
  wait_for_device(call, call.device());
}

void reset_context(Call& call) {
  Platform& platform = call.platform();
  const int device = this_thread().device;
  platform.executor.finish(call.lock());
  platform.flush_printed();
  for (const auto& [stream, end] : platform.contexts[device].unawaited_ends)
    platform.timelines.note_seen(*end);
  free_memory_on(call, device);
  destroy_streams_on(call, device);
  platform.events.remove_if(
      [&](EventHandle /*handle*/, const Event& event) { return event.device == device; });
  std::erase_if(platform.captures,
                [&](const auto& capture) { return capture->streams[0]->device == device; });
  Process::instance().modules().reset(device);
  platform.start_context(device);
}

size_t limit_of(Call& call, Limit limit) {
  require(call.context().limits.contains(limit), Error::unsupported_limit);
  return call.context().limits[limit];
}

void set_limit(Call& call, Limit limit, size_t value) {
  limit_of(call, limit);
  // The heap's size is fixed once a kernel has used it.
  require(limit != Limit::heap_size ||
          call.memory().heap_blocks_made(call.device()) == call.context().earlier_heap_blocks);
  call.context().limits[limit] = value;
}

void enable_peer_access(Call& call, int peer) {
  require(call.checked_device(peer) != call.device(), Error::peer_access_unsupported);
  require((call.context().reachable_devices & bit_of_device(peer)) == 0, Error::peer_access_already_enabled);
  call.context().reachable_devices |= bit_of_device(peer);
}

void disable_peer_access(Call& call, int peer) {
  require(call.checked_device(peer) != call.device(), Error::invalid_device);
  require((call.context().reachable_devices & bit_of_device(peer)) != 0, Error::peer_access_not_enabled);
  call.context().reachable_devices &= ~bit_of_device(peer);
}

}  // namespace warpcheck::device
