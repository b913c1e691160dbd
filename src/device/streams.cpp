#include "device/streams.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "device/graphs/capture.hpp"

namespace warpcheck::device {
namespace {

// Where the latest streams were destroyed.
struct DestroyedStreams : std::map<StreamHandle, machine::CallStack> {
  void add(StreamHandle handle, const machine::CallStack& stack) {
    constexpr size_t kMostKept = 1024;
    if (size() == kMostKept) erase(begin());
    emplace(handle, stack);
  }
};

Stream& per_thread_stream(Call& call) {
  Platform& platform = call.platform();
  if (this_thread().number == 0) this_thread().number = ++platform.last_id;
  StreamHandle& own = call.context().thread_streams[this_thread().number];
  if (!platform.streams.contains(own))
    own = platform.streams.add(
        platform.make_stream(call.context(), fmt::format("the default stream of thread {}", gettid())));
  return platform.streams[own];
}

void append_ends(std::vector<OperationPtr>& operations, const Context::StreamEnds& ends) {
  for (const auto& [stream, operation] : ends) operations.push_back(operation);
}

void forget_seen(const Call& call, Context::StreamEnds& ends) {
  std::erase_if(ends, [&](const auto& entry) { return call.platform().timelines.is_seen(*entry.second); });
}

void note_end(Call& call, Stream& stream, const OperationPtr& last) {
  Context& context = call.platform().contexts[stream.context];
  stream.end.operation = context.unawaited_ends[stream.id] = last;
  if (stream.is_legacy) {
    context.blocking_ends.clear();
  } else if (stream.is_blocking) {
    context.blocking_ends[stream.id] = last;
  }
}

OperationPtr issue_on(Call& call, const Stream& stream, Work work,
                      std::span<const OperationPtr> predecessors) {
  return call.platform().executor.issue(
      {std::move(work), stream.device, stream.priority, stream.name, stream.end.operation}, predecessors);
}

void learn_of(Call& call, const Operation& operation) {
  call.platform().timelines.note_seen(operation);
  learn_of_failure(call, operation.device);
}

// The legacy stream is idle only when the blocking streams are too.
std::vector<OperationPtr> ends_of(Call& call, StreamHandle handle) {
  Stream& stream = stream_at(call, handle);
  forbid_on_capturing(stream);
  if (stream.is_legacy) forget_seen(call, call.context().blocking_ends);
  std::vector ends = stream.is_legacy ? predecessors_on(call, stream) : std::vector{stream.end.operation};
  forbid_during_capture(call);
  return ends;
}

}  // namespace

StreamHandle create_stream(Call& call, bool is_blocking, int priority) {
  const std::shared_ptr<Stream> stream = call.platform().make_stream(call.context());
  stream->is_blocking = is_blocking;
  set_priority(*stream, priority);
  return call.platform().streams.add(stream);
}

void destroy_stream(Call& call, StreamHandle handle) {
  Platform& platform = call.platform();
  const std::shared_ptr<Stream> stream = platform.streams.share(handle);
  platform.streams.remove(handle);
  platform.state<DestroyedStreams>().add(handle, call.stack());
  if (stream->end.operation && !platform.timelines.is_seen(*stream->end.operation)) return;
  platform.contexts[stream->context].unawaited_ends.erase(stream->id);
  platform.contexts[stream->context].blocking_ends.erase(stream->id);
}

void destroy_streams_of(Call& call, const Context& context) {
  call.platform().streams.remove_if([&](StreamHandle handle, const Stream& stream) {
    if (stream.context == context.id) call.platform().state<DestroyedStreams>().add(handle, call.stack());
    return stream.context == context.id;
  });
}

void set_priority(Stream& stream, int priority) {
  stream.priority = std::clamp(priority, kHighestPriority, 0);
}

Stream& stream_at(Call& call, StreamHandle handle) {
  call.device();
  if (!handle) handle = call.caller().has_per_thread_default ? kPerThreadStream : kLegacyStream;
  if (handle == kLegacyStream) return *call.context().legacy_stream;
  if (handle == kPerThreadStream) return per_thread_stream(call);
  Stream& stream = call.platform().streams[handle];
  if (!call.has_context()) call.act_in(stream.context);
  return stream;
}

Stream& stream_for_work(Call& call, StreamHandle handle) {
  call.device();
  if (handle <= kPerThreadStream || call.platform().streams.contains(handle)) return stream_at(call, handle);
  const auto& destroyed = call.platform().state<DestroyedStreams>();
  const auto known = destroyed.find(handle);
  const bool launches = call.caller().launches;
  call.fail(
      Error::invalid_handle, launches ? report::Kind::invalid_launch : report::Kind::use_after_free,
      [&](report::Finding& finding) {
        finding.message = fmt::format("{} does not run: its stream {}", launches ? "the launch" : call.name(),
                                      known != destroyed.end() ? "has been destroyed" : "does not exist");
        if (known != destroyed.end())
          finding.related.push_back({"destroyed", call.reporter().stack_of(known->second)});
        finding.help = "create the stream before this call, and destroy it or reset its device only after";
      });
}

std::vector<OperationPtr> predecessors_on(Call& call, Stream& stream) {
  const Context& context = call.platform().contexts[stream.context];
  std::vector<OperationPtr> predecessors{stream.end.operation};
  if (context.barrier) predecessors.push_back(context.barrier);
  if (stream.is_legacy) {
    if (const auto capture = capture_that_blocks_legacy_stream(call, stream.context))
      invalidate(capture, {Error::capture_implicit});
    append_ends(predecessors, context.blocking_ends);
  } else if (stream.is_blocking) {
    predecessors.push_back(context.legacy_stream->end.operation);
  }
  return predecessors;
}

void advance_stream(Call& call, Stream& stream, const OperationPtr& last) {
  note_end(call, stream, last);
  call.platform().executor.start(call.lock(), *last);
}

OperationPtr submit(Call& call, Stream& stream, Work work, const OperationPtr& also_after) {
  if (stream.end.capture) {
    capture(call, stream, node_of(std::move(work)));
    return nullptr;
  }
  std::vector<OperationPtr> predecessors = predecessors_on(call, stream);
  if (also_after) predecessors.push_back(also_after);
  OperationPtr operation = issue_on(call, stream, std::move(work), predecessors);
  advance_stream(call, stream, operation);
  return operation;
}

OperationPtr submit_between_devices(Call& call, Stream& stream, Work work, uint64_t devices) {
  std::vector<Context*> contexts;
  for (Context& context : call.platform().contexts) {
    if ((devices & bit_of_device(context.device)) != 0) contexts.push_back(&context);
  }
  std::vector<OperationPtr> predecessors = predecessors_on(call, stream);
  for (const Context* context : contexts) append_ends(predecessors, context->unawaited_ends);
  OperationPtr operation = issue_on(call, stream, std::move(work), predecessors);
  for (Context* context : contexts) {
    context->barrier = operation;
    context->unawaited_ends.clear();
    note_end(call, *context->legacy_stream, operation);
  }
  advance_stream(call, stream, operation);
  return operation;
}

void submit_unordered(Call& call, Work work) {
  Platform& platform = call.platform();
  std::vector<OperationPtr> unfinished;
  if (platform.timelines.has_unfinished()) {
    for (const Context& any : platform.contexts) append_ends(unfinished, any.unawaited_ends);
  }
  const OperationPtr operation =
      platform.executor.issue({std::move(work), call.device(), 0, "the host"}, {}, unfinished);
  Context& context = call.has_context() ? call.context() : platform.contexts[call.device()];
  if (!unfinished.empty()) context.unawaited_ends[++platform.last_id] = operation;
  platform.executor.start(call.lock(), *operation);
  if (unfinished.empty()) wait_for(call, operation);
}

// NOLINTBEGIN(performance-unnecessary-value-param): while the lock is released, others may replace the original.
void wait_for(Call& call, OperationPtr operation) {
  if (operation == nullptr) return;
  call.platform().executor.wait_for(call.lock(), *operation);
  learn_of(call, *operation);
}

bool has_ended(Call& call, OperationPtr operation) {
  if (operation == nullptr) return true;
  if (!call.platform().executor.poll(call.lock(), *operation)) return false;
  learn_of(call, *operation);
  return true;
}
// NOLINTEND(performance-unnecessary-value-param)

void learn_of_failure(Call& call, int device) {
  Platform& platform = call.platform();
  platform.flush_printed();
  const Error error = error_of(platform.runner.failure_on(device));
  platform.contexts[device].sticky_error = error;
  if (error != Error::none) throw CallError{error, true};
}

void wait_for_context(Call& call, Context& context) {
  std::vector<OperationPtr> ends{context.legacy_stream->end.operation};
  append_ends(ends, context.unawaited_ends);
  for (const OperationPtr& end : ends) wait_for(call, end);
  forget_seen(call, context.unawaited_ends);
  forget_seen(call, context.blocking_ends);
}

void synchronize_stream(Call& call, StreamHandle handle) {
  for (const OperationPtr& end : ends_of(call, handle)) wait_for(call, end);
}

bool is_stream_idle(Call& call, StreamHandle handle) {
  return std::ranges::all_of(ends_of(call, handle),
                             [&](const OperationPtr& end) { return has_ended(call, end); });
}

void launch_host_function(Call& call, StreamHandle handle, HostWork work) {
  require(work.function != nullptr);
  Stream& stream = stream_for_work(call, handle);
  // A graph has no way to pass on a status.
  if (work.call_with_status) forbid_on_capturing(stream);
  submit(call, stream, call.work(std::move(work)));
}

}  // namespace warpcheck::device
