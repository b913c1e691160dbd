#include "cudart/runtime.hpp"

#include <pthread.h>

#include <csignal>

#include "cudart/host_stack.hpp"
#include "cudart/refusal.hpp"
#include "detect/host_faults.hpp"

namespace warpcheck::cudart {
namespace {

struct sigaction earlier_action;

// Reports a fault at a device address. Either way the instruction then runs again, and faults as it would
// have.
void on_segmentation_fault(int signal, siginfo_t* info, void* state) {
  Context& context = Runtime::instance().context();
  const auto address = reinterpret_cast<uint64_t>(info->si_addr);
  if (info->si_code > 0 && context.machine.memory.is_device_address(address)) {
    // This may be a small stack for signals, and reading line tables takes a large one.
    machine::start_quiet_thread([&, stack = capture_stack()] {
      detect::report_host_access(context.checker.reporter, stack, context.machine.memory, address);
    }).join();
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    return earlier_action.sa_sigaction(signal, info, state);
  }
  sigaction(signal, &earlier_action, nullptr);
  if (info->si_code <= 0) raise(signal);
}

[[gnu::destructor]] void at_exit() { Runtime::instance().finish(); }

}  // namespace

Runtime& Runtime::instance() {
  static auto* const runtime = new Runtime;
  return *runtime;
}

Context& Runtime::context() {
  if (context_ != nullptr) return *context_;
  const char* folder = std::getenv(report::kJournalVariable);
  if (folder == nullptr)
    refuse("the CPU device was loaded without the warpcheck command",
           "pass on the variable " + std::string(report::kJournalVariable));
  context_ = new Context(mutex, report::read_settings(folder), registry.needed_arch());
  pthread_atfork(nullptr, nullptr, [] { instance().is_forked = true; });
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
  return *context_;
}

void Runtime::drain() {
  if (context_ == nullptr || is_forked) return;
  Lock lock(mutex);
  context_->executor.drain(lock);
  context_->flush_printed();
}

void Runtime::finish() {
  if (context_ == nullptr || is_forked) return;
  drain();
  if (context_->settings.checks_leaks)
    detect::report_leaks(context_->checker.reporter, context_->machine.memory.live_allocations());
}

ThreadState& this_thread() {
  static thread_local ThreadState state;
  return state;
}

}  // namespace warpcheck::cudart
