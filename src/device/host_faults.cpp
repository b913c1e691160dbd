#include "device/host_faults.hpp"

#include "detect/host_faults.hpp"
#include "device/host_watch/traps.hpp"
#include "loader/fault_signals.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::device {
namespace {

Platform* watched_platform;

// A fault at a device address is reported, and then takes the course that it would have.
bool on_segmentation_fault(const siginfo_t& info, ucontext_t& state) {
  Platform& platform = *watched_platform;
  const auto address = reinterpret_cast<uint64_t>(info.si_addr);
  if (let_through(platform.host_watch, address, state)) return true;
  if (!platform.machine.memory.is_device_address(address)) return false;
  // This may be a small stack for signals, and reading line tables takes a large one.
  machine::start_quiet_thread([&, stack = machine::CallStack{loader::capture_stack()}] {
    detect::report_host_access(platform.checker.reporter, stack, platform.machine.memory, address);
  }).join();
  return false;
}

}  // namespace

void report_host_faults(Platform& platform) {
  watched_platform = &platform;
  loader::handle_first(SIGSEGV, on_segmentation_fault);
}

}  // namespace warpcheck::device
