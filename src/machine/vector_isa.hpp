// The one place that chooses the vector width. A hot function is compiled twice, for the baseline and for
// AVX2, and the copy that suits the processor is picked at run time. A few are compiled for AVX-512 too.
#pragma once

#include <utility>

namespace warpcheck::machine {

#ifdef __x86_64__
#define WARPCHECK_WIDE_VECTORS [[gnu::target("avx2,fma,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]]
#define WARPCHECK_WIDEST_VECTORS \
  [[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]]
#else
#define WARPCHECK_WIDE_VECTORS [[gnu::flatten]]
#define WARPCHECK_WIDEST_VECTORS [[gnu::flatten]]
#endif

// Also false if WARPCHECK_PORTABLE is set, so that the baseline copies can be tested on any machine.
bool can_use_wide_vectors();

// A test may clear this between kernels. The baseline also takes none of the instructions' quick ways, so it
// is what they are compared with.
inline bool& has_wide_vectors() {
  static bool has = can_use_wide_vectors();
  return has;
}

// The same two for AVX-512. WARPCHECK_NO_AVX512 turns it off.
bool can_use_widest_vectors();
inline bool& may_use_widest_vectors() {
  static bool may = can_use_widest_vectors();
  return may;
}
inline bool has_widest_vectors() { return may_use_widest_vectors() && has_wide_vectors(); }

// Everything that `Function` calls is inlined here, and so is compiled for the wide vectors too.
template <auto Function, class Result, class... Arguments>
WARPCHECK_WIDE_VECTORS Result with_wide_vectors(Arguments... arguments) {
  return Function(std::forward<Arguments>(arguments)...);
}

template <auto Function, class Result, class... Arguments>
WARPCHECK_WIDEST_VECTORS Result with_widest_vectors(Arguments... arguments) {
  return Function(std::forward<Arguments>(arguments)...);
}

// The best copy of a free or static function for this processor. Keep the pointer, or call it at once:
// `vectorized<add_lanes>()(left, right)`.
template <auto Function>
auto vectorized() {
  return []<class Result, class... Arguments>(Result (*portable)(Arguments...)) {
    return has_wide_vectors() ? &with_wide_vectors<Function, Result, Arguments...> : portable;
  }(Function);
}

}  // namespace warpcheck::machine
