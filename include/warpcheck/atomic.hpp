// Atomic add, min and max for float and double, on the device and the host. Relaxed, like CUDA's own.
#pragma once

#include <cstring>

#include <warpcheck/detail/config.hpp>

namespace warpcheck {
namespace detail {

template <class T>
using bits_of = std::conditional_t<sizeof(T) == sizeof(unsigned), unsigned, unsigned long long>;

template <class To, class From>
WC_DETAIL_INLINE To same_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

// Compares bits, not values, so that a NaN cannot make it spin.
template <class T, class Update>
WC_DETAIL_INLINE T update_atomically(T* address, Update update) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "these take a float or a double: use CUDA's own atomics for other types");
  using bits = bits_of<T>;
#ifdef __CUDA_ARCH__
  auto* word = reinterpret_cast<bits*>(address);
  bits seen = *static_cast<volatile bits*>(word);
  for (;;) {
    const bits expected = seen;
    const bits wanted = same_bits<bits>(update(same_bits<T>(expected)));
    if (wanted == expected || (seen = atomicCAS(word, expected, wanted)) == expected)
      return same_bits<T>(seen);
  }
#else
  T seen;
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  for (;;) {
    T wanted = update(seen);
    if (same_bits<bits>(wanted) == same_bits<bits>(seen) ||
        __atomic_compare_exchange(address, &seen, &wanted, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return seen;
    }
  }
#endif
}

// As `<`, except that -0 is below +0, so that a result does not depend on the order of threads.
template <class T>
WC_DETAIL_INLINE bool is_below(T a, T b) {
  return a < b || (a == b && same_bits<bits_of<T>>(a) > same_bits<bits_of<T>>(b));
}

template <class T>
WC_DETAIL_INLINE bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

}  // namespace detail

// Each returns the value that was there before.

template <class T>
WC_DETAIL_INLINE T atomic_add(T* address, detail::exactly<T> value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 600
  return atomicAdd(address, value);
#else
  return detail::update_atomically(address, [value](T old) { return old + value; });
#endif
}

// As with fmin and fmax, a NaN loses to any number.
template <class T>
WC_DETAIL_INLINE T atomic_min(T* address, detail::exactly<T> value) {
  return detail::update_atomically(
      address, [value](T old) { return detail::is_nan(old) || detail::is_below(value, old) ? value : old; });
}

template <class T>
WC_DETAIL_INLINE T atomic_max(T* address, detail::exactly<T> value) {
  return detail::update_atomically(
      address, [value](T old) { return detail::is_nan(old) || detail::is_below(old, value) ? value : old; });
}

}  // namespace warpcheck
