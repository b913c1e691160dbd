#include "device/host_watch/traps.hpp"

#include "device/host_watch/host_instruction.hpp"
#include "loader/fault_signals.hpp"

namespace warpcheck::device {
#ifdef __x86_64__
namespace {

// It is owned. A smart pointer would be destroyed before a thread's last accesses.
thread_local HostWatch::Passage* passage_of_step = nullptr;

bool end_step(const siginfo_t& /*info*/, ucontext_t& state) {
  if (passage_of_step == nullptr) return false;
  set_stepping(state, false);
  delete std::exchange(passage_of_step, nullptr);
  return true;
}

}  // namespace

bool let_through(HostWatch& watch, uint64_t address, ucontext_t& state) {
  if (faulted_on_fetch(state)) return false;
  const HostWatch::Fault fault = watch.judge_fault(address, faulted_on_write(state));
  if (fault == HostWatch::Fault::foreign) end_step({}, state);
  if (fault != HostWatch::Fault::trapped) return fault == HostWatch::Fault::outdated;

  const HostInstruction instruction = decode_faulting(state, address);
  if (instruction.repeats != HostInstruction::Repeats::no) {
    HostWatch::Passage passage(watch);
    passage.admit(instruction.accesses, instruction.operands, instruction.address);
    carry_out_repeats(instruction, state);
    return true;
  }
  // A gather may trap on several pages in one step.
  if (passage_of_step == nullptr) passage_of_step = new HostWatch::Passage(watch);
  passage_of_step->admit(instruction.accesses, instruction.operands, instruction.address);
  static std::once_flag installed;
  std::call_once(installed, loader::handle_first, SIGTRAP, end_step);
  sigdelset(&state.uc_sigmask, SIGTRAP);
  set_stepping(state, true);
  return true;
}
#else
bool let_through(HostWatch& /*watch*/, uint64_t /*address*/, ucontext_t& /*state*/) { return false; }
#endif

}  // namespace warpcheck::device
