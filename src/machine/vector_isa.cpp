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

}  // namespace warpcheck::machine
