#include "device/host_faults.hpp"

#include <csignal>

#include "detect/host_faults.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::device {
namespace {

Platform* watched_platform;
struct sigaction earlier_action;

// Reports a fault at a device address. Either way the instruction then runs again, and faults as it would
// have.
void on_segmentation_fault(int signal, siginfo_t* info, void* state) {
  Platform& platform = *watched_platform;
  const auto address = reinterpret_cast<uint64_t>(info->si_addr);
  if (info->si_code > 0 && platform.machine.memory.is_device_address(address)) {
    // This may be a small stack for signals, and reading line tables takes a large one.
    machine::start_quiet_thread([&, stack = machine::CallStack{loader::capture_stack()}] {
      detect::report_host_access(platform.checker.reporter, stack, platform.machine.memory, address);
    }).join();
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    return earlier_action.sa_sigaction(signal, info, state);
  }
  sigaction(signal, &earlier_action, nullptr);
  if (info->si_code <= 0) raise(signal);
}

}  // namespace

void report_host_faults(Platform& platform) {
  watched_platform = &platform;
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
}

}  // namespace warpcheck::device
