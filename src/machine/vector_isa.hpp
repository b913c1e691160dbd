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

template <class T>
struct Vector {
  using Of [[gnu::vector_size(32)]] = T;
  using Unaligned [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = T;
  static constexpr int kLanes = 32 / sizeof(T);

  static T any_bits(const Of& vector) {
    const auto& words = reinterpret_cast<const Vector<uint64_t>::Of&>(vector);
    const uint64_t bits = words[0] | words[1] | words[2] | words[3];
    return static_cast<T>(bits | (sizeof(T) == 4 ? bits >> 32 : 0));
  }
};

template <Handler Portable>
WARPCHECK_WIDE_VECTORS const Op* with_wide_vectors(const Op* op, Warp& warp) {
  return Portable(op, warp);
}

template <Handler Portable>
Handler vectorized() {
  return has_wide_vectors() ? &with_wide_vectors<Portable> : Portable;
}

}  // namespace warpcheck::machine
