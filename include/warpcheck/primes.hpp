// Prime sizes, which no block or tile divides. Each function gives nothing where there is no such prime.
#pragma once

#include <optional>

#include <warpcheck/shape.hpp>

namespace warpcheck {

WC_DETAIL_EXPORT bool is_prime(index_t number);

// The lowest from `low` to `high`, both included.
WC_DETAIL_EXPORT std::optional<index_t> prime_in_range(index_t low, index_t high);

// The highest below `number`.
WC_DETAIL_EXPORT std::optional<index_t> next_lower_prime(index_t number);

// A prime for each of one, two or three dimensions, with a product of at most `limit`, and 1 for the rest.
// They are about equal where `most` allows, and none could be the next prime up. For a block:
// `largest_primes(3, limits.threads, limits.block)`.
WC_DETAIL_EXPORT std::optional<dims> largest_primes(int dimensions, index_t limit,
                                                    dims most = {INT64_MAX, INT64_MAX, INT64_MAX});

}  // namespace warpcheck
