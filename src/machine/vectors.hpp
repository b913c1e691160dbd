// Eight lanes at a time, for the few loops that the compiler does not vectorise well by itself.
#pragma once

#include "machine/lanes.hpp"

namespace warpcheck::machine {

using Words [[gnu::vector_size(32)]] = uint32_t;
using SignedWords [[gnu::vector_size(32)]] = int32_t;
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

// It goes by way of the vector's halves, or GCC would build that in memory, a word at a time.
template <class At>
[[gnu::always_inline]] inline Words gathered(At at) {
  using Half [[gnu::vector_size(16)]] = uint32_t;
  const Half low{at(0), at(1), at(2), at(3)};
  const Half high{at(4), at(5), at(6), at(7)};
  return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

// GCC would store the copies one by one, were they not the result of an operation that it cannot fold.
[[gnu::always_inline]] inline Words repeated(uint32_t word) {
  static constexpr Words kZeros{};
  const Words* zeros = &kZeros;
  asm("" : "+r"(zeros));
  return *zeros | word;
}

// The low or the high words of eight long words, in two steps that are one instruction each.
template <int High>
[[gnu::always_inline]] inline Words halves_of(const Words& first, const Words& second) {
  using Floats [[gnu::vector_size(32)]] = float;  // Only they have an instruction for the first step.
  const auto pairs = reinterpret_cast<LongWords>(
      __builtin_shufflevector(reinterpret_cast<Floats>(first), reinterpret_cast<Floats>(second), High,
                              High + 2, High + 8, High + 10, High + 4, High + 6, High + 12, High + 14));
  return reinterpret_cast<Words>(__builtin_shufflevector(pairs, pairs, 0, 2, 1, 3));
}

// All ones in each of the eight lanes from `first` on that is in the set.
[[gnu::always_inline]] inline Words mask_of_eight(Lanes lanes, int first) {
  return reinterpret_cast<Words>((vector_at(&kLaneBits<Lanes>[first]) & lanes) != 0);
}

}  // namespace warpcheck::machine
