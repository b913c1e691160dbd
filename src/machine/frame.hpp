#pragma once

#include "machine/address.hpp"
#include "machine/register_shadow.hpp"

namespace warpcheck::machine {

// One call of a function, shared by the lanes that made it together.
struct Frame {
  const Code* code = nullptr;
  Frame* caller = nullptr;
  const Op* call = nullptr;  // The caller's op.
  uint32_t depth = 0;
  uint32_t id = 0;          // Dense within its block, and reused.
  Lanes lanes = 0;          // Those that have yet to return.
  uint64_t stack_size = 0;  // Local memory a lane, with the callers'.
  uint64_t footprint = 0;   // Of the whole warp's registers, with the callers'.
  uint64_t trail = 0;       // A hash of the calls that led here.
  ZeroedBuffer registers;
  ZeroedBuffer local;  // A lane after a lane.
  RegisterShadow shadow;

  uint64_t address() const { return frame_address(depth, code->tag); }
};

}  // namespace warpcheck::machine
