#include "cudart/call.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "cudart/host_stack.hpp"
#include "cudart/refusal.hpp"
#include "ptx/error.hpp"

namespace warpcheck::cudart {
namespace {

using machine::Failure;

cudaError_t error_of(Failure failure) {
  switch (failure) {
    case Failure::none:
      return cudaSuccess;
    case Failure::assertion:
      return cudaErrorAssert;
    case Failure::trap:
      return cudaErrorLaunchFailure;
    case Failure::bad_call:
      return cudaErrorInvalidPc;
    case Failure::bad_barrier:
      return cudaErrorIllegalInstruction;
    case Failure::deadlock:
    case Failure::timeout:
      return cudaErrorLaunchTimeout;
    default:
      return cudaErrorIllegalAddress;
  }
}

cudaGraphNodeType node_type_of(const Work& work) {
  if (const auto* lifetime = std::get_if<LifetimeWork>(&work.what))
    return lifetime->frees ? cudaGraphNodeTypeMemFree : cudaGraphNodeTypeMemAlloc;
  return std::array{cudaGraphNodeTypeEmpty, cudaGraphNodeTypeKernel, cudaGraphNodeTypeMemcpy,
                    cudaGraphNodeTypeMemset, cudaGraphNodeTypeHost}
      .at(work.what.index());
}

void warn_of(Call& call, cudaError_t code) {
  call.reporter().note_host(call.stack(), report::Kind::api_error, code, [&](report::Finding& finding) {
    finding.severity = report::Severity::warning;
    finding.message = fmt::format("{} failed with {}", call.name(), name_of(code));
    finding.details["error"] = name_of(code);
  });
}

}  // namespace

Call::Call(const char* name, bool has_per_thread_default)
    : name_(name),
      has_per_thread_default_(has_per_thread_default),
      runtime_(Runtime::instance()),
      lock_(runtime_.mutex),
      context_(runtime_.context()) {}

cudaError_t Call::run(const char* name, bool has_per_thread_default, cudaError_t (*body)(Call&, void*),
                      void* closure) try {
  if (Runtime::instance().is_forked) return this_thread().last_error = cudaErrorInitializationError;
  Call call(name, has_per_thread_default);
  try {
    return body(call, closure);
  } catch (const CallError& error) {
    if (!error.is_reported) warn_of(call, error.code);
    return this_thread().last_error = error.code;
  }
} catch (const ptx::Error& error) {
  refuse(std::string("the program's device code cannot be loaded: ") + error.what(), "");
} catch (const std::exception& error) {
  refuse(fmt::format("the CPU device failed in {}: {}", name, error.what()), "");
}

const machine::CallStack& Call::stack() {
  if (!stack_) stack_ = capture_stack();
  return *stack_;
}

Device& Call::device() { return context_.devices[device_index()]; }

int Call::device_index() {
  const int index = this_thread().device;
  if (const cudaError_t sticky = context_.devices[index].sticky_error; sticky != cudaSuccess)
    throw CallError{sticky, true};
  return index;
}

int Call::checked_device_index(int index) const {
  require(index >= 0 && index < context_.settings.devices, cudaErrorInvalidDevice);
  return index;
}

machine::Program& Call::program_of(Binary& binary) {
  return runtime_.registry.program(binary, context_.card.arch, memory(),
                                   {device_index(), context_.settings.counts_executions});
}

Stream& Call::stream(cudaStream_t handle) {
  const int index = device_index();
  if (handle == nullptr) handle = has_per_thread_default_ ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return *context_.devices[index].legacy_stream;
  if (handle != cudaStreamPerThread) return context_.streams[handle];
  cudaStream_t& own = this_thread().own_streams.at(index);
  const auto& streams = context_.devices[index].streams;
  if (own == nullptr || std::ranges::count(streams, context_.streams.share(own)) == 0) {
    own = context_.streams.add(context_.add_stream(index, cudaStreamDefault, 0,
                                                   fmt::format("the default stream of thread {}", gettid())));
  }
  return context_.streams[own];
}

std::vector<OperationPtr> Call::predecessors_on(Stream& stream) {
  Device& owner = context_.devices[stream.device];
  std::vector<OperationPtr> predecessors{stream.end.operation};
  if (!stream.is_legacy) {
    if (stream.blocks()) predecessors.push_back(owner.legacy_stream->end.operation);
    return predecessors;
  }
  for (const auto& other : owner.streams) {
    if (!other->blocks() || other->is_legacy) continue;
    if (other->end.capture) spoil(other->end.capture, {cudaErrorStreamCaptureImplicit});
    predecessors.push_back(other->end.operation);
  }
  return predecessors;
}

OperationPtr Call::submit(Stream& stream, Work work, const OperationPtr& also_after) {
  if (stream.end.capture) {
    capture(stream, {.type = node_type_of(work), .work = std::move(work)});
    return nullptr;
  }
  std::vector<OperationPtr> predecessors = predecessors_on(stream);
  if (also_after) predecessors.push_back(also_after);
  const OperationPtr operation =
      context_.executor.issue({std::move(work), stream.device, stream.priority, stream.name}, predecessors);
  stream.end.operation = operation;
  context_.executor.start(lock_, *operation);
  return operation;
}

cudaGraphNode_t Call::add_node(Graph& graph, Node node) {
  for (const cudaGraphNode_t dependency : node.dependencies) graph.index_of(dependency);
  require(std::set(node.dependencies.begin(), node.dependencies.end()).size() == node.dependencies.size());
  node.handle = reinterpret_cast<cudaGraphNode_t>(++context_.last_id * 16);
  return graph.nodes.emplace_back(std::move(node)).handle;
}

void Call::capture(Stream& stream, Node node) {
  require(!stream.end.capture->is_invalid, cudaErrorStreamCaptureInvalidated);
  node.dependencies = stream.end.nodes;
  stream.end.nodes = {add_node(context_.graphs[stream.end.capture->graph], std::move(node))};
}

void Call::learn_of(const Operation& operation) {
  context_.executor.note_seen(operation);
  context_.flush_printed();
  const cudaError_t error = error_of(context_.executor.failure_on(operation.device));
  context_.devices[operation.device].sticky_error = error;
  if (error != cudaSuccess) throw CallError{error, true};
}

void Call::wait_for(const OperationPtr& operation) {
  if (operation == nullptr) return;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): others may replace it.
  const OperationPtr kept = operation;
  context_.executor.wait_for(lock_, *kept);
  learn_of(*kept);
}

bool Call::poll(const OperationPtr& operation) {
  if (operation == nullptr) return true;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): others may replace it.
  const OperationPtr kept = operation;
  if (!context_.executor.poll(lock_, *kept)) return false;
  learn_of(*kept);
  return true;
}

void Call::wait_for_device(int index) {
  std::vector<OperationPtr> ends;
  auto& streams = context_.devices[index].streams;
  ends.reserve(streams.size());
  for (const auto& stream : streams) ends.push_back(stream->end.operation);
  for (const OperationPtr& end : ends) wait_for(end);
  std::erase_if(streams, [&](const auto& stream) {
    return stream.use_count() == 1 &&
           (stream->end.operation == nullptr || context_.executor.is_seen(*stream->end.operation));
  });
}

void Call::forbid_on_capturing(Stream& stream) {
  if (stream.end.capture) spoil(stream.end.capture, {cudaErrorStreamCaptureUnsupported});
}

void Call::spoil(const std::shared_ptr<Capture>& capture, CallError error) {
  if (capture) capture->is_invalid = true;
  throw CallError{error};
}

void Call::forbid_during_capture() {
  const cudaStreamCaptureMode mode = this_thread().capture_mode;
  for (const auto& capture : context_.captures) {
    const bool is_own = capture->thread == std::this_thread::get_id();
    if (mode == cudaStreamCaptureModeRelaxed || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (!is_own && (mode != cudaStreamCaptureModeGlobal || capture->mode != cudaStreamCaptureModeGlobal))
      continue;
    spoil(capture, {cudaErrorStreamCaptureUnsupported});
  }
}

}  // namespace warpcheck::cudart
