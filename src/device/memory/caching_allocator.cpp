#include "device/memory/caching_allocator.hpp"

#include "detect/race/stream_race_report.hpp"
#include "device/memory/allocations.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

std::shared_ptr<Stream> stream_of_block(Call& call, int device, StreamHandle handle) {
  Platform& platform = call.platform();
  if (platform.streams.contains(handle)) return platform.streams.share(handle);
  if (handle == kPerThreadStream && platform.contexts[device].sticky_error == Error::none)
    return stream_at(call, handle).shared_from_this();
  return platform.contexts[device].legacy_stream;
}

// Whether all work that has been issued comes before whatever the stream does next.
bool follows_all_work(Call& call, const Stream& stream) {
  Platform& platform = call.platform();
  const OperationPtr& own = stream.end.operation;
  return std::ranges::all_of(platform.contexts[stream.context].unawaited_ends, [&](const auto& entry) {
    const Operation& end = *entry.second;
    return platform.timelines.is_seen(end) || (own != nullptr && end.position.is_before(own->position.clock));
  });
}

// It runs after all that has been issued, so that what it races with does not depend on timing.
void reuse_block(Call& call, Stream& stream, uint64_t address, machine::CallStack freed_at) {
  Platform& platform = call.platform();
  const std::vector<OperationPtr> predecessors = predecessors_on(call, stream);
  std::vector<OperationPtr> awaited = predecessors;
  for (const auto& [id, end] : platform.contexts[stream.context].unawaited_ends) awaited.push_back(end);
  Work work{LifetimeWork{address, true}, detect::kReuseOfFreedMemory, std::move(freed_at)};
  advance_stream(call, stream,
                 platform.executor.issue({std::move(work), stream.device, stream.priority, stream.name},
                                         predecessors, awaited));
}

}  // namespace

void* CachingAllocator::allocate(Call& call, uint64_t size, int device, StreamHandle stream) {
  if (size == 0) return nullptr;
  call.act_in(call.checked_device(device));
  const std::shared_ptr<Stream> own = stream_of_block(call, device, stream);
  release_unused(call);
  if (call.platform().captures.empty()) {
    // Issuing may release the lock, and let other threads change the list.
    const auto reusable = std::ranges::partition(
        freed_, [&](const Block& block) { return block.stream != own || block.has_other_users; });
    const std::vector<Block> reused(reusable.begin(), reusable.end());
    freed_.erase(reusable.begin(), reusable.end());
    for (const Block& block : reused) reuse_block(call, *own, block.address, block.freed_at);
  }
  const machine::Allocation* allocation =
      call.memory().allocate({machine::MemoryKind::device, size, device, call.stack()});
  if (allocation == nullptr) return nullptr;
  const uint64_t address = allocation->region.address;
  live_[address] = {address, size, stream, own, own->end.capture != nullptr};
  Usage& usage = usage_of(device);
  usage.peak = std::max(usage.peak, usage.current += size);
  return pointer_to(address);
}

void CachingAllocator::free(Call& call, const void* pointer) {
  auto entry = live_.extract(address_of(pointer));
  if (!entry) return;
  Block& block = entry.mapped();
  usage_of(block.stream->device).current -= block.size;
  if (block.is_in_graph) return;
  block.freed_at = call.stack();
  const Platform& platform = call.platform();
  // Later work on the stream must find the memory gone, however far the earlier work has got.
  if (platform.timelines.has_unfinished() && platform.captures.empty() &&
      follows_all_work(call, *block.stream))
    return reuse_block(call, *block.stream, block.address, std::move(block.freed_at));
  freed_.push_back(std::move(block));
  release_unused(call);
}

void CachingAllocator::note_user(const void* pointer, StreamHandle stream) {
  const auto found = live_.find(address_of(pointer));
  if (found != live_.end() && found->second.handle != stream) found->second.has_other_users = true;
}

void CachingAllocator::release_unused(Call& call) {
  if (freed_.empty() || call.platform().timelines.has_unfinished()) return;
  std::erase_if(freed_, [&](const Block& block) {
    if (!block.has_other_users && !follows_all_work(call, *block.stream)) return false;
    // A reset of the device frees it too.
    if (machine::Allocation* allocation = allocation_at(call, block.address))
      call.memory().free(*allocation, block.freed_at);
    return true;
  });
  call.platform().runner.collect();
}

}  // namespace warpcheck::device
