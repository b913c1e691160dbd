#include "device/contexts.hpp"

#include "detect/host_faults.hpp"
#include "device/graphs/capture.hpp"
#include "device/libraries.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {
namespace {

constexpr uintptr_t kFirstContextHandle = 0x1000;
constexpr uintptr_t kContextHandleStep = 16;

// The contexts of the allocations that are not a primary one's, by their addresses.
struct Owners : std::map<uint64_t, int> {};
// For each thread that has pushed a context, those that lie under its current one.
struct ContextStacks : std::deque<std::vector<int>> {};

// The variables of code that belongs to no context serve all of a device's contexts, and go with the last.
void free_memory_of(Call& call, const Context& context, bool is_last) {
  std::vector<machine::Allocation*> allocations = call.memory().live_allocations();
  std::erase_if(allocations, [&](const machine::Allocation* allocation) {
    const bool is_virtual = allocation->kind == machine::MemoryKind::reservation ||
                            allocation->kind == machine::MemoryKind::physical;
    if (allocation->device != context.device || allocation->is_stream_ordered || is_virtual) return true;
    if (allocation->region.variable != nullptr)
      return !is_last || allocation->kind == machine::MemoryKind::managed;
    return !is_last && owner_of(call, *allocation) != context.id;
  });
  if (call.platform().settings.checks_leaks) detect::report_leaks(call.reporter(), allocations);
  for (machine::Allocation* allocation : allocations) call.memory().free(*allocation, call.stack());
  std::erase_if(call.platform().state<Owners>(),
                [&](const auto& entry) { return entry.second == context.id; });
  call.platform().runner.collect();
}

}  // namespace

ContextHandle handle_of_context(int id) {
  return {id != kNoContext ? kFirstContextHandle + id * kContextHandleStep : 0};
}

Context& context_at(const Call& call, ContextHandle handle) {
  const uintptr_t id = (handle.value - kFirstContextHandle) / kContextHandleStep;
  require(handle.value % kContextHandleStep == 0 && id < call.platform().contexts.size(), Error::no_context);
  return call.platform().contexts[id];
}

Context& active_context_at(const Call& call, ContextHandle handle) {
  Context& context = context_at(call, handle);
  require(context.life.is_active, Error::context_destroyed);
  return context;
}

Context& primary_context(const Call& call, int device) {
  return call.platform().contexts[call.checked_device(device)];
}

void retain_primary_context(Context& context) {
  ++context.life.retains;
  context.life.is_active = true;
}

void release_primary_context(Call& call, Context& context) {
  require(context.life.retains > 0, Error::no_context);
  if (--context.life.retains != 0) return;
  context.life.is_retained_by_runtime = false;
  end_context(call, context);
}

Context& create_context(Call& call, int device, ContextFlags flags) {
  Context& context = call.platform().add_context(call.checked_device(device));
  context.life.is_active = true;
  context.flags = flags;
  push_context(call, context);
  return context;
}

void end_context(Call& call, Context& context) {
  Platform& platform = call.platform();
  platform.executor.finish(call.lock());
  platform.flush_printed();
  for (const auto& [stream, end] : context.unawaited_ends) platform.timelines.note_seen(*end);
  context.life.is_active = false;
  const bool is_last = std::ranges::none_of(platform.contexts, [&](const Context& other) {
    return other.device == context.device && other.life.is_active;
  });
  unload_modules_of(call, context);
  free_memory_of(call, context, is_last);
  destroy_streams_of(call, context);
  platform.events.remove_if(
      [&](EventHandle /*handle*/, const Event& event) { return event.context == context.id; });
  std::erase_if(platform.captures,
                [&](const auto& capture) { return capture->streams[0]->context == context.id; });
  if (is_last) Process::instance().modules().reset(context.device);
  platform.restart(context);
  platform.contexts[context.device].sticky_error = Error::none;
  platform.runner.failure_on(context.device) = machine::Failure::none;
}

void set_current_context(const Context& context) {
  this_thread().context = context.id;
  this_thread().device = context.device;
}

void push_context(Call& call, const Context& context) {
  ThreadState& thread = this_thread();
  if (thread.context != kNoContext) {
    if (thread.pushed == nullptr) thread.pushed = &call.platform().state<ContextStacks>().emplace_back();
    thread.pushed->push_back(thread.context);
  }
  set_current_context(context);
}

int pop_context() {
  ThreadState& thread = this_thread();
  const int popped = std::exchange(thread.context, kNoContext);
  if (thread.pushed != nullptr && !thread.pushed->empty()) {
    set_current_context(Process::instance().platform().contexts[thread.pushed->back()]);
    thread.pushed->pop_back();
  }
  return popped;
}

void note_owner(Call& call, const machine::Allocation& allocation) {
  Owners& owners = call.platform().state<Owners>();
  owners.erase(allocation.region.address);
  if (!call.context().is_primary()) owners[allocation.region.address] = call.context().id;
}

int owner_of(const Call& call, const machine::Allocation& allocation) {
  const Owners& owners = call.platform().state<Owners>();
  const auto found = owners.find(allocation.region.address);
  return found != owners.end() ? found->second : allocation.device;
}

void synchronize_context(Call& call) {
  forbid_capture_in_context(call, call.context().id);
  wait_for_context(call, call.context());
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
