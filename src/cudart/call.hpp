// One call of the runtime, with the runtime's lock held. It fails by throwing CallError.
#pragma once

#include "cudart/runtime.hpp"

namespace warpcheck::cudart {

class Call {
 public:
  Call(const char* name, bool has_per_thread_default);

  // Runs a call's body, and turns a failure into its code and the thread's last error.
  static cudaError_t run(const char* name, bool has_per_thread_default, cudaError_t (*body)(Call&, void*),
                         void* closure);

  std::string_view name() const { return name_; }
  Runtime& runtime() const { return runtime_; }
  Context& context() const { return context_; }
  machine::Memory& memory() const { return context_.machine.memory; }
  detect::Reporter& reporter() const { return context_.checker.reporter; }
  Lock& lock() { return lock_; }
  const machine::CallStack& stack();

  // The current device. Once the host has learnt that a kernel failed there, these fail as well.
  Device& device();
  int device_index();
  int checked_device_index(int index) const;
  machine::Program& program_of(Binary& binary);

  Stream& stream(cudaStream_t handle);
  template <class What>
  Work work(What what) {
    return {std::move(what), name_, stack()};
  }
  // Puts work on a stream, or in the graph that it is capturing, and then returns null.
  OperationPtr submit(Stream& stream, Work work, const OperationPtr& also_after = nullptr);
  // The operations that the stream's next must follow.
  std::vector<OperationPtr> predecessors_on(Stream& stream);
  cudaGraphNode_t add_node(Graph& graph, Node node);
  void capture(Stream& stream, Node node);

  // These let the host learn that work has ended, and of a kernel's failure.
  void wait_for(const OperationPtr& operation);
  bool poll(const OperationPtr& operation);
  void wait_for_device(int index);

  // For a call that cannot be captured, and so spoils a capture under way.
  void forbid_on_capturing(Stream& stream);
  void forbid_during_capture();
  // The call fails, and so does the capture, if there is one.
  [[noreturn]] static void spoil(const std::shared_ptr<Capture>& capture, CallError error);

 private:
  void learn_of(const Operation& operation);

  const char* name_;
  bool has_per_thread_default_;
  Runtime& runtime_;
  Lock lock_;
  Context& context_;
  std::optional<machine::CallStack> stack_;
};

}  // namespace warpcheck::cudart
