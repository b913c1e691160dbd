// How a view records a failed access.
#pragma once

#include <warpcheck/detail/failure.hpp>
#include <warpcheck/detail/index.hpp>
#include <warpcheck/detail/origin.hpp>

namespace warpcheck::detail {

template <int Rank>
struct bounds_failure {
  source_place place;
  unsigned unsigned_indices;  // A bit for each dimension.
  view_origin origin;
  index_array<Rank> indices;
  index_array<Rank> extents;
};

// Out of line and by value, so that a check adds no more than a call to its kernel.
template <bool Stops, int Rank, class... Lengths>
WC_DETAIL_OUT_OF_LINE void record_out_of_bounds(bounds_failure<Rank> failure, Lengths... lengths) {
  constexpr wc_word item_count = 4 + (2 + sizeof...(Lengths)) * Rank;
  wc_item items[item_count];
  wc_item* next = items;
  const auto add = [&next](unsigned char role, const item_list<1>& item) {
    *next++ = item.as(role).items[0];
  };
  const wc_bits label = failure.origin.label;
  add(WC_ROLE_FILE, text_item(failure.place.file));
  add(WC_ROLE_FUNCTION, text_item(failure.place.function));
  add(WC_ROLE_ORIGIN, scalar_items(failure.origin.tag));
  add(WC_ROLE_LABEL, label == 0 || label >= view_origin::host_label
                         ? scalar_items(label)
                         : text_item(reinterpret_cast<const char*>(label)));
  for (int dimension = 0; dimension < Rank; ++dimension) {
    const bool is_unsigned = (failure.unsigned_indices >> dimension & 1) != 0;
    add(WC_ROLE_INDEX, one_item(is_unsigned ? WC_TYPE_UNSIGNED : WC_TYPE_SIGNED,
                                static_cast<wc_bits>(failure.indices.values[dimension])));
    add(WC_ROLE_EXTENT, scalar_items(failure.extents.values[dimension]));
    (add(WC_ROLE_LENGTH, scalar_items(lengths.values[dimension])), ...);
  }
  record_failure<Stops>(sizeof...(Lengths) == 0 ? WC_KIND_INDEX : WC_KIND_SUBVIEW,
                        static_cast<wc_word>(failure.place.line), items, item_count);
}

template <int Rank, class... Lengths>
WC_DETAIL_INLINE void stop_out_of_bounds(const bounds_failure<Rank>& failure, const Lengths&... lengths) {
  record_out_of_bounds<true>(failure, lengths...);
  end_thread();
}

}  // namespace warpcheck::detail
