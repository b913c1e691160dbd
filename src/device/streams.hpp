// Streams: making them, putting work on them in the right order, and waiting for that work.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

inline constexpr int kHighestPriority = -5;

StreamHandle create_stream(Call& call, bool is_blocking, int priority);
void destroy_stream(Call& call, StreamHandle handle);
// Destroys those of a context that is ending.
void destroy_streams_of(Call& call, const Context& context);
void set_priority(Stream& stream, int priority);

// The null handle, kLegacyStream and kPerThreadStream name default streams of the current context. A call
// that has none acts in that of the stream which it names.
Stream& stream_at(Call& call, StreamHandle handle);
// The same, where work would be lost if there is no such stream. That is then an error finding.
Stream& stream_for_work(Call& call, StreamHandle handle);

// Puts work on a stream. If the stream is capturing, the work goes into its graph and the result is null.
OperationPtr submit(Call& call, Stream& stream, Work work, const OperationPtr& also_after = nullptr);
// For work that must follow all that has been issued on some devices, and come before all that will be.
OperationPtr submit_between_devices(Call& call, Stream& stream, Work work, uint64_t devices);
// For work that the host does at once, whatever is under way. It runs after all that has been issued, so
// that what it races with does not depend on timing.
void submit_unordered(Call& call, Work work);

// The two halves of `submit`, for a caller that issues several operations in between.
std::vector<OperationPtr> predecessors_on(Call& call, Stream& stream);
void advance_stream(Call& call, Stream& stream, const OperationPtr& last);

// These let the host learn that work has ended, and of a kernel's failure. Null operations have ended.
void wait_for(Call& call, OperationPtr operation);
bool has_ended(Call& call, OperationPtr operation);
void wait_for_context(Call& call, Context& context);
// Only passes on what kernels have printed, and how one has failed.
void learn_of_failure(Call& call, int device);

void synchronize_stream(Call& call, StreamHandle handle);
bool is_stream_idle(Call& call, StreamHandle handle);

void launch_host_function(Call& call, StreamHandle handle, HostWork work);

}  // namespace warpcheck::device
