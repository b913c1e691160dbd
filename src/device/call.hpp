// One call that a program makes through any API. It holds the process's lock, and fails by throwing
// CallError.
#pragma once

#include "device/process.hpp"

namespace warpcheck::device {

// What the device must know of the API function that was called.
struct Caller {
  const char* name = nullptr;
  const char* (*name_of_error)(Error) = nullptr;  // Without it, a failure gives no warning.
  bool has_per_thread_default = false;  // The null stream is the thread's own, and not the legacy one.
  bool launches = false;                // A kernel is lost if the call fails.
  bool works_in_callback = false;
  bool needs_initialization = false;  // It fails if it is the process's first call.
  bool is_given_contexts = false;     // Otherwise it takes the primary context when the thread has none.
};

class Call {
 public:
  // Runs `body(call)`, and returns how it failed.
  template <class Body>
  static Error run(const Caller& caller, Body body) {
    return run(caller, [](Call& call, void* own) { (*static_cast<Body*>(own))(call); }, &body);
  }

  const Caller& caller() const { return caller_; }
  std::string_view name() const { return caller_.name; }
  Lock& lock() { return lock_; }
  const machine::CallStack& stack();

  Platform& platform() const { return platform_; }
  machine::Memory& memory() const { return platform_.machine.memory; }
  detect::Reporter& reporter() const { return platform_.checker.reporter; }

  // The thread's current device. Once the host has learnt that a kernel failed there, these fail as well.
  int device();
  Context& context();
  bool has_context() const { return context_id() != kNoContext; }
  // For the rest of the call, this context stands in for the thread's current one.
  void act_in(int context) { chosen_context_ = context; }
  int checked_device(int index) const;
  machine::Program& program_of(Module& module);

  template <class What>
  Work work(What what) {
    return {std::move(what), caller_.name, stack()};
  }

  // Records a finding at the caller's line, and ends the call.
  [[noreturn]] void fail(Error error, report::Kind kind, const detect::Reporter::Describe& describe);

 private:
  explicit Call(const Caller& caller);

  static Error run(const Caller& caller, void (*body)(Call&, void*), void* closure);
  int context_id() const { return chosen_context_.value_or(this_thread().context); }
  Error attempt(void (*body)(Call&, void*), void* closure);

  const Caller& caller_;
  Lock lock_;
  Platform& platform_;
  std::optional<machine::CallStack> stack_;
  std::optional<int> chosen_context_;
};

}  // namespace warpcheck::device
