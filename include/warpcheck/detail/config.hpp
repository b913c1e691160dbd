#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define WC_HOST_DEVICE __host__ __device__
#else
#define WC_HOST_DEVICE
#endif

#define WC_DETAIL_INLINE WC_HOST_DEVICE inline __attribute__((always_inline))
#define WC_DETAIL_EXPORT __attribute__((visibility("default")))
// Each shared library may hold a CUDA runtime of its own, so code that calls one must not be interposed.
#define WC_DETAIL_HIDDEN __attribute__((visibility("hidden")))
#define WC_DETAIL_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

// Precedes a host-device template that calls the user's code, which may be for the host alone.
#ifdef __NVCC__
#define WC_DETAIL_CALLS_USER_CODE _Pragma("nv_exec_check_disable")
#else
#define WC_DETAIL_CALLS_USER_CODE
#endif

namespace warpcheck {

// Sizes and indices are signed, so that `i - 1` is reported as -1.
using index_t = std::int64_t;

namespace detail {

constexpr int largest_rank = 8;

#ifdef WC_DISABLE_CHECKS
constexpr bool checks_enabled = false;
#else
constexpr bool checks_enabled = true;
#endif

// A SYCL work-item cannot be ended, so there whatever has failed must leave it a safe way on.
#ifdef __SYCL_DEVICE_ONLY__
constexpr bool failure_ends_thread = false;
#else
constexpr bool failure_ends_thread = true;
#endif

template <class Void, template <class...> class Use, class... T>
struct detector : std::false_type {};
template <template <class...> class Use, class... T>
struct detector<std::void_t<Use<T...>>, Use, T...> : std::true_type {};
template <template <class...> class Use, class... T>
constexpr bool supports = detector<void, Use, T...>::value;

// Keeps a parameter out of template argument deduction.
template <class T>
using exactly = std::enable_if_t<sizeof(T) != 0, T>;

struct source_place {
  const char* file;
  const char* function;
  int line;

  // As a default argument, this is the caller's place.
  static constexpr WC_HOST_DEVICE source_place current(const char* file = __builtin_FILE(),
                                                       const char* function = __builtin_FUNCTION(),
                                                       int line = __builtin_LINE()) {
    return {file, function, line};
  }
};

}  // namespace detail
}  // namespace warpcheck
