// Picks, when the program runs, between two compilations of the same lane loops.
#pragma once

#include "machine/code.hpp"

namespace warpcheck::machine {

// False too if WARPCHECK_PORTABLE is set, which lets the portable loops be tested on any machine.
bool has_wide_vectors();

#ifdef __x86_64__
#define WARPCHECK_WIDE_VECTORS [[gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]]
#else
#define WARPCHECK_WIDE_VECTORS [[gnu::flatten]]
#endif

template <Handler Portable>
WARPCHECK_WIDE_VECTORS const Op* with_wide_vectors(const Op* op, Warp& warp) {
  return Portable(op, warp);
}

template <Handler Portable>
Handler vectorized() {
  return has_wide_vectors() ? &with_wide_vectors<Portable> : Portable;
}

}  // namespace warpcheck::machine
