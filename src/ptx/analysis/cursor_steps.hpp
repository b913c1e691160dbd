// Branches of the form `if (test) key = keys[++index]`, with which a merge advances through its inputs.
#pragma once

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {

struct CursorStep {
  uint32_t end = 0;              // The instruction that the branch leads to.
  std::vector<uint32_t> loaded;  // The registers that keep what the step loads.
};

// Empty unless the instruction is a branch over nothing but loads, their addresses, and an index that grows
// by a constant. `end` is where the basic block after it ends.
std::optional<CursorStep> cursor_step_at(const Body& body, const DefUse& def_use, uint32_t branch,
                                         uint32_t end);

}  // namespace warpcheck::ptx
