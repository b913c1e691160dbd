// How a native run goes while the warp looks at each op, because a register is undefined or floats are
// watched.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine::native {

class TracedRun {
 public:
  // The first op must still have its own handler.
  explicit TracedRun(std::span<const Op> ops);

  // The warp has already worked out the definedness of the first op's result.
  static const Op* enter(const Op* op, Warp& warp, const TracedRun& run);

  Handler body = nullptr;  // The native code.

 private:
  std::span<const Op> ops_;
  Handler first_handler_;
  // The later ops whose definedness depends on values, and those that may feed them.
  std::vector<const Site*> sensitive_;
};

}  // namespace warpcheck::machine::native
