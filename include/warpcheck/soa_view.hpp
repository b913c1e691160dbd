// A structure of arrays: one length, and one array for each field.
#pragma once

#include <warpcheck/view.hpp>

namespace warpcheck {
namespace detail {

template <std::size_t Position, class First, class... Rest>
struct type_at : type_at<Position - 1, Rest...> {};
template <class First, class... Rest>
struct type_at<0, First, Rest...> {
  using type = First;
};

}  // namespace detail

// A field is chosen by its number or by an enumerator. Reports give the number, and the label if the field's
// view had one.
template <class... Fields>
class soa_view {
  static constexpr std::size_t field_count = sizeof...(Fields);
  static_assert(field_count >= 1 && field_count <= 255, "a soa_view has from 1 to 255 fields");

 public:
  soa_view() = default;

  // The fields must be equally long.
  WC_DETAIL_INLINE soa_view(view<Fields>... fields, detail::source_place at = detail::source_place::current())
      : data_{const_cast<std::remove_cv_t<Fields>*>(fields.data())...},
        labels_{detail::view_access::origin(fields).label...} {
    const index_t lengths[] = {fields.size()...};
    bool is_valid = true;
    for (const index_t length : lengths) {
      is_valid &= detail::require((detail::decomposer{} << length) == lengths[0], at,
                                  "length == first length", "the fields of a soa_view differ in length");
    }
    length_.set(0, is_valid ? lengths[0] : 0);
  }

  WC_DETAIL_INLINE index_t size() const { return length_.values[0]; }
  WC_DETAIL_INLINE bool empty() const { return size() == 0; }

  template <auto Field>
  WC_DETAIL_INLINE auto field() const {
    constexpr auto number = static_cast<std::size_t>(Field);
    static_assert(number < field_count, "the soa_view has no such field");
    using element = typename detail::type_at<(number < field_count ? number : 0), Fields...>::type;
    view<element> array;
    array.data_ = static_cast<element*>(data_[number]);
    array.extents_ = length_;
    array.strides_ = {{1}};
    array.origin_ = {origin_.tag | wc_bits{number + 1} << detail::view_origin::field_shift, labels_[number]};
    return array;
  }

  template <auto Field>
  WC_DETAIL_INLINE auto& get(detail::placed_index index) const {
    return field<Field>()[index];
  }

 private:
  friend struct detail::view_access;

  void* data_[field_count] = {};
  wc_bits labels_[field_count] = {};
  detail::extent_array<1> length_;
  detail::view_origin origin_;
};

}  // namespace warpcheck
