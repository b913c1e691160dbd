// Indices and extents, and the comparisons that check one against the other.
#pragma once

#include <warpcheck/detail/decompose.hpp>

namespace warpcheck::detail {

WC_DETAIL_INLINE void assume([[maybe_unused]] bool fact) {
#ifdef __CUDA_ARCH__
  __builtin_assume(fact);
#endif
}

// An integer of any type, as it was written. Its type is known once this is inlined.
struct any_index {
  index_t value;
  bool is_unsigned;
  bool is_int;

  template <class Integer, class Promoted = typename promoted_integer<Integer>::type>
  WC_DETAIL_INLINE constexpr any_index(Integer integer)
      : value(static_cast<index_t>(integer)),
        is_unsigned(std::is_unsigned_v<Promoted>),
        is_int(std::is_same_v<Promoted, int>) {
    static_assert(sizeof(Integer) <= sizeof(index_t), "an index has at most 64 bits: cast it to wc::index_t");
  }

  // The same as `value`. An `int` is widened again, or the compiler would keep 64 bits of every index in
  // registers for a report that never comes.
  WC_DETAIL_INLINE index_t for_report() const {
#ifdef __CUDA_ARCH__
    if (is_int) {
      int narrow = static_cast<int>(value);
      asm volatile("" : "+r"(narrow));
      return narrow;
    }
#endif
    return value;
  }
};

// An operator can have no default arguments, so its first index brings the caller's place along.
struct placed_index {
  any_index index;
  source_place place;

  template <class Integer, class = typename promoted_integer<Integer>::type>
  WC_DETAIL_INLINE constexpr placed_index(Integer integer, source_place at = source_place::current())
      : index(integer), place(at) {}
};

// The same for a sycl::id or sycl::item, which has all the indices.
template <int Rank>
struct placed_id {
  std::size_t indices[Rank];
  source_place place;

  template <class Id, class = id_members<Id>, std::enable_if_t<Id::dimensions == Rank, int> = 0>
  placed_id(const Id& id, source_place at = source_place::current()) : place(at) {
    for (int dimension = 0; dimension < Rank; ++dimension) indices[dimension] = id[dimension];
  }
};

template <int Rank>
struct index_array {
  index_t values[Rank];
};

// Keeps each extent a second time, capped at 2^31, so that one 32-bit comparison checks an `int`.
template <int Rank>
struct extent_array : index_array<Rank> {
  std::uint32_t int_limits[Rank];

  WC_DETAIL_INLINE constexpr extent_array() : index_array<Rank>{}, int_limits{} {}
  WC_DETAIL_INLINE explicit extent_array(const index_t (&extents)[Rank]) {
    for (int dimension = 0; dimension < Rank; ++dimension) set(dimension, extents[dimension]);
  }

  WC_DETAIL_INLINE void set(int dimension, index_t extent) {
    constexpr index_t past_int = index_t{1} << 31;
    this->values[dimension] = extent;
    int_limits[dimension] = static_cast<std::uint32_t>(extent < past_int ? extent : past_int);
  }

  WC_DETAIL_INLINE bool admits(int dimension, any_index index) const {
    if (index.is_int) return static_cast<std::uint32_t>(index.value) < int_limits[dimension];
    return static_cast<std::uint64_t>(index.value) < static_cast<std::uint64_t>(this->values[dimension]);
  }

  WC_DETAIL_INLINE bool admits(int dimension, index_t offset, index_t length) const {
    return (offset | length) >= 0 && length <= this->values[dimension] - offset;
  }
};

}  // namespace warpcheck::detail
