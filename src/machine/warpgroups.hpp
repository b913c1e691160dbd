// What a block's warps have under way with wgmma. A warpgroup is four neighbouring warps, and a product is
// one wgmma.mma_async. It is computed when it is issued, and counts as in flight until a warp waits for it.
#pragma once

#include "machine/block.hpp"

namespace warpcheck::machine {

inline constexpr uint32_t kWarpsInGroup = 4;

struct Warpgroups final : BlockExtension {
  // A register that holds an operand of some product, or a copy of one. Products are numbered from 1.
  struct Register {
    const Site* site = nullptr;  // Of the latest product that used it.
    uint32_t product = 0;
    uint32_t sum_count = 0;  // How many accumulators that product has, or 0 if this is part of its A.
    bool is_copy = false;
    uint32_t changed_after = 0;  // How many fences the warp had run when it last computed this, plus 1.
  };

  struct Member {
    uint32_t issued = 0;
    uint32_t awaited = 0;
    std::deque<uint32_t> commits;  // What `issued` was at the end of each group that has not been awaited.
    uint32_t fences = 0;
    bool has_fenced_since_wait = false;
    bool is_at_product = false;     // It waits there for the rest of its group.
    uint32_t register_limit = 0;    // From setmaxnreg, or 0.
    uint32_t wanted_registers = 0;  // The limit that it is waiting to be given, or 0.
    std::vector<Register> registers;
  };

  std::array<Member, 32> warps;
};

}  // namespace warpcheck::machine
