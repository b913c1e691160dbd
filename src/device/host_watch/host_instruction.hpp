// What an instruction of the host's processor that has trapped was about to do, and how to let it go on.
#pragma once

#include <ucontext.h>

#include <vector>

#include "detect/host/host_races.hpp"

namespace warpcheck::device {

#ifdef __x86_64__
inline constexpr bool kCanStepHostCode = true;
#else
inline constexpr bool kCanStepHostCode = false;
#endif

struct HostInstruction {
  // A string instruction, which would trap once for each element if it were stepped.
  enum class Repeats : uint8_t { no, copy, fill };

  const void* address = nullptr;
  uint8_t length = 0;
  uint8_t element_size = 0;
  Repeats repeats = Repeats::no;
  std::vector<detect::HostAccess> accesses;  // The bytes that the program means to touch.
  std::vector<detect::ByteRange> operands;   // All that the processor may touch.
};

bool faulted_on_fetch(const ucontext_t& state);
bool faulted_on_write(const ucontext_t& state);
HostInstruction decode_faulting(const ucontext_t& state, uint64_t fault_address);
// Does what a string instruction would, and moves past it.
void carry_out_repeats(const HostInstruction& instruction, ucontext_t& state);
// While this is on, the thread gets SIGTRAP after each instruction.
void set_stepping(ucontext_t& state, bool is_on);

}  // namespace warpcheck::device
