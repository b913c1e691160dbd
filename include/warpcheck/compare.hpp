// Compares an array with a reference. Either may be a buffer, a dense view, a vector or a span. Device memory
// works in CUDA code, and after <cuda_runtime.h> in plain C++.
#pragma once

#include <string>

#include <warpcheck/detail/array_pair.hpp>
#include <warpcheck/view.hpp>

#if defined(__CUDACC__) || defined(CUDART_VERSION)
#include <warpcheck/detail/cuda_compare.hpp>
#endif

// These record a `mismatch` as WC_EXPECT records a failure on the host, and yield whether the arrays match.
// WC_EXPECT_ARRAY_EQ(actual, expected)
#define WC_EXPECT_ARRAY_EQ(...) WC_EXPECT_ARRAY_NEAR(__VA_ARGS__, ::warpcheck::tolerance{})
// WC_EXPECT_ARRAY_NEAR(actual, expected, tolerance)
#define WC_EXPECT_ARRAY_NEAR(...) \
  ::warpcheck::detail::expect_arrays(::warpcheck::detail::source_place::current(), #__VA_ARGS__, __VA_ARGS__)

namespace warpcheck {

struct mismatch {
  std::vector<index_t> index;
  double actual = 0;  // The report has a large integer's exact value.
  double expected = 0;
  double error = 0;  // Absolute. Infinite where a NaN or an infinity is involved.
  std::uint64_t ulps = 0;
};

// True if the arrays match.
struct array_comparison {
  bool extents_match = true;
  std::uint64_t mismatches = 0;
  std::uint64_t nan_mismatches = 0;  // Those of them with a NaN on either side.
  mismatch worst;                    // By the measure that the tolerance uses.
  std::vector<mismatch> first;
  std::string report;  // Empty if they match.

  explicit operator bool() const { return extents_match && mismatches == 0; }
};

namespace detail {

// The number of elements to read: 0 if the extents differ. Throws for what cannot be compared.
WC_DETAIL_EXPORT index_t comparable_size(const array_pair& pair);
WC_DETAIL_EXPORT array_comparison compare_pair(const array_pair& pair);
WC_DETAIL_EXPORT void record_mismatch(const array_comparison& result, const char* text, source_place place);

template <class Array>
using rank_of = decltype(Array::rank + 0);
template <class Array>
using density_of = decltype(std::declval<const Array&>().is_dense());

template <class Array>
array_source source_of(const Array& array) {
  array_source source{raw_pointer(array.data()), {1, {static_cast<index_t>(array.size())}}, true, nullptr};
  if constexpr (supports<rank_of, Array>) {
    source.extents.rank = Array::rank;
    for (int dimension = 0; dimension < Array::rank; ++dimension)
      source.extents.values[dimension] = array.extent(dimension);
  }
  if constexpr (supports<density_of, Array>) source.is_dense = array.is_dense();
  return source;
}

}  // namespace detail

// The extents must agree, or one array must be flat and of the same size. Waits for the current device if
// either is CUDA's memory. Static, because what it can read depends on how the calling file is compiled.
template <class Actual, class Expected>
[[nodiscard]] static array_comparison compare(const Actual& actual, const Expected& expected,
                                              tolerance allowed = {},
                                              detail::source_place place = detail::source_place::current()) {
  using T = std::remove_cv_t<detail::range_element<const Actual>>;
  using Reference = std::remove_cv_t<detail::range_element<const Expected>>;
  static_assert(
      std::is_same_v<T, Reference> ||
          (detail::format_of<T>().fraction_bits != 0 && detail::format_of<Reference>().fraction_bits != 0),
      "both arrays must have the same element type, unless both hold floats: convert the reference");
  detail::array_pair pair{detail::format_of<T>(),
                          detail::source_of(actual),
                          detail::source_of(expected),
                          allowed,
                          place,
                          {},
                          0,
                          detail::format_of<Reference>()};
#if defined(__CUDACC__) || defined(CUDART_VERSION)
  detail::prepare_on_device<T, Reference>(pair, detail::comparable_size(pair));
#endif
  return detail::compare_pair(pair);
}

namespace detail {

template <class Actual, class Expected>
static bool expect_arrays(source_place place, const char* text, const Actual& actual,
                          const Expected& expected, tolerance allowed) {
  const array_comparison result = warpcheck::compare(actual, expected, allowed, place);
  if (!result) record_mismatch(result, text, place);
  return static_cast<bool>(result);
}

}  // namespace detail
}  // namespace warpcheck
