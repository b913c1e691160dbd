#pragma once

#include "machine/address.hpp"
#include "machine/register_shadow.hpp"

namespace warpcheck::machine {

// One call of a function, shared by the lanes that made it together.
struct Frame {
  const Code* code = nullptr;
  Frame* caller = nullptr;
  const Op* call = nullptr;  // The op in the caller that made the call.
  uint32_t depth = 0;
  uint32_t id = 0;              // Numbers a block's frames from 0. Numbers are reused.
  Lanes lanes = 0;              // The lanes that have not yet returned.
  uint64_t stack_size = 0;      // The bytes of local memory for each lane, including the callers'.
  uint64_t register_bytes = 0;  // The bytes of the whole warp's registers, including the callers'.
  uint64_t trail = 0;           // A hash of the calls that led here.
  ZeroedBuffer registers;
  ZeroedBuffer local;  // Each lane's local memory, one after another.
  RegisterShadow shadow;

  uint64_t address() const { return frame_address(depth, code->tag); }
};

}  // namespace warpcheck::machine
