// Eight lanes at a time, for the few loops that the compiler does not vectorise well by itself.
#pragma once

#include "machine/lanes.hpp"

namespace warpcheck::machine {

using Words [[gnu::vector_size(32)]] = uint32_t;
using LongWords [[gnu::vector_size(32)]] = uint64_t;

inline constexpr Words kFirstEight{0, 1, 2, 3, 4, 5, 6, 7};

// These are always inlined, because code for AVX2 and for the baseline pass vectors in different ways. They
// do not use memcpy, which GCC sometimes splits into bytes.
template <class Vector = Words>
[[gnu::always_inline]] inline Vector vector_at(const void* from) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = Vector;
  return *static_cast<const Unaligned*>(from);
}

template <class Vector>
[[gnu::always_inline]] inline void put_vector(void* to, const Vector& vector) {
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = Vector;
  *static_cast<Unaligned*>(to) = vector;
}

template <class Vector>
[[gnu::always_inline]] inline bool has_any_bit(const Vector& vector) {
  const auto words = reinterpret_cast<LongWords>(vector);
  const auto folded =
      __builtin_shufflevector(words, words, 0, 1) | __builtin_shufflevector(words, words, 2, 3);
  return (folded[0] | folded[1]) != 0;
}

// All ones in each of the eight lanes from `first` on that is in the set.
[[gnu::always_inline]] inline Words mask_of_eight(Lanes lanes, int first) {
  return reinterpret_cast<Words>((vector_at(&kLaneBits<Lanes>[first]) & lanes) != 0);
}

}  // namespace warpcheck::machine
