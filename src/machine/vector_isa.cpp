#include "machine/vector_isa.hpp"

#include <cstdlib>

namespace warpcheck::machine {

bool can_use_wide_vectors() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("f16c") && std::getenv("WARPCHECK_PORTABLE") == nullptr;
#else
  return false;
#endif
}

// Processors from before VBMI2 lower their clock so far for AVX-512 that all other work would lose.
bool can_use_widest_vectors() {
#ifdef __x86_64__
  return can_use_wide_vectors() && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq") &&
         std::getenv("WARPCHECK_NO_AVX512") == nullptr;
#else
  return false;
#endif
}

}  // namespace warpcheck::machine
