// The loops that hold a barrier, and that a block's threads may leave on different turns.
#pragma once

#include <functional>

#include "ptx/body.hpp"

namespace warpcheck::ptx {

struct LoopExit {
  uint32_t instruction = 0;    // A guarded branch or return.
  bool is_when_taken = false;  // Otherwise the threads leave that fall through it.
};

struct UnevenLoop {
  std::vector<bool> contains;  // By instruction.
  std::vector<LoopExit> exits;
};

// A loop is uneven if one of its exits depends on data that differs between threads. `may_wait` says whether
// a call may reach a barrier.
std::vector<UnevenLoop> uneven_loops_of(const Function& function, const Body& body,
                                        const std::function<bool(const Instruction&)>& may_wait);

// True for a barrier of a block, and not for that of a warp.
bool is_block_barrier(const Instruction& instruction);

}  // namespace warpcheck::ptx
