// Non-owning arrays that check each index against its own dimension.
#pragma once

#include <warpcheck/check.hpp>
#include <warpcheck/detail/bounds.hpp>

namespace warpcheck {

enum class layout {
  rows,     // The elements of a row are adjacent. Rows may be padded.
  strided,  // Any stride in any dimension, for one more multiplication an access.
};

template <class T, int Rank = 1, layout Layout = layout::rows>
class view;

template <class... Fields>
class soa_view;

template <class T, layout Layout>
class deferred_view;

template <class T, int Rank = 1>
using strided_view = view<T, Rank, layout::strided>;

namespace detail {

template <class From, class To>
constexpr bool adds_qualifiers = std::is_convertible_v<From (*)[], To (*)[]>;

template <class T>
WC_DETAIL_INLINE T* raw_pointer(T* pointer) {
  return pointer;
}
WC_DETAIL_CALLS_USER_CODE
template <class Fancy>
WC_DETAIL_INLINE auto raw_pointer(const Fancy& pointer) -> decltype(pointer.get()) {
  return pointer.get();
}

template <class T>
using extent_member = decltype(std::declval<T&>().extent(0));
// Spans have this and owners do not, so it tells which temporaries are safe to view.
template <class T>
using span_element = typename std::remove_reference_t<T>::element_type;
template <class T>
using range_element = std::remove_pointer_t<decltype(static_cast<void>(std::declval<T&>().size()),
                                                     detail::raw_pointer(std::declval<T&>().data()))>;
template <class T>
using mdspan_element = std::remove_pointer_t<decltype(+std::declval<const T&>().data_handle())>;

template <class... Integers>
constexpr bool are_integers = (std::is_convertible_v<Integers, any_index> && ...);

template <class Range>
WC_DETAIL_INLINE void refuse_temporary_owner() {
  static_assert(std::is_lvalue_reference_v<Range> || supports<span_element, Range>,
                "this would outlive its temporary container: give the container a name");
}

}  // namespace detail

// A failed access is recorded and ends the thread before it touches memory; on the host it throws.
template <class T, int Rank, layout Layout>
class view {
  static_assert(Rank >= 1 && Rank <= detail::largest_rank, "a view has from one to eight dimensions");
  using place = detail::source_place;
  using any_index = detail::any_index;

 public:
  using element_type = T;
  static constexpr int rank = Rank;

  view() = default;

  // Dense, with the last dimension varying fastest.
  template <class... Extents,
            std::enable_if_t<sizeof...(Extents) + 1 == Rank && detail::are_integers<Extents...>, int> = 0>
  WC_DETAIL_INLINE view(T* data, detail::placed_index first, Extents... rest)
      : data_(data), extents_({first.index.value, static_cast<index_t>(rest)...}) {
    set_dense_strides();
    validate(first.place);
  }

  // Strides count elements.
  WC_DETAIL_INLINE view(T* data, const any_index (&extents)[Rank], const any_index (&strides)[Rank],
                        place at = place::current())
      : data_(data) {
    for (int dimension = 0; dimension < Rank; ++dimension) {
      extents_.set(dimension, extents[dimension].value);
      strides_.values[dimension] = strides[dimension].value;
    }
    validate(at);
  }

  // A built-in array, such as `__shared__ float tile[16][17]`.
  template <class Array, std::enable_if_t<std::rank_v<Array> == Rank && std::extent_v<Array> != 0 &&
                                              detail::adds_qualifiers<std::remove_all_extents_t<Array>, T>,
                                          int> = 0>
  WC_DETAIL_INLINE view(Array& array) : view(array, std::make_index_sequence<Rank>{}) {}

  // A Thrust or standard vector, or a span.
  WC_DETAIL_CALLS_USER_CODE
  template <class Range, std::enable_if_t<Rank == 1 && !detail::supports<detail::extent_member, Range> &&
                                              detail::adds_qualifiers<detail::range_element<Range>, T>,
                                          int> = 0>
  WC_HOST_DEVICE view(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): views are excluded.
      : data_(detail::raw_pointer(range.data())),
        extents_({static_cast<index_t>(range.size())}),
        strides_{{1}} {
    detail::refuse_temporary_owner<Range>();
  }

  WC_DETAIL_CALLS_USER_CODE
  template <class Mdspan, std::enable_if_t<Mdspan::extents_type::rank() == Rank &&
                                               detail::adds_qualifiers<detail::mdspan_element<Mdspan>, T>,
                                           int> = 0>
  WC_HOST_DEVICE view(const Mdspan& mdspan, place at = place::current()) : data_(mdspan.data_handle()) {
    for (int dimension = 0; dimension < Rank; ++dimension) {
      extents_.set(dimension, static_cast<index_t>(mdspan.extent(dimension)));
      strides_.values[dimension] = static_cast<index_t>(mdspan.stride(dimension));
    }
    validate(at);
  }

  // To const, and to strided.
  template <
      class U, layout From,
      std::enable_if_t<detail::adds_qualifiers<U, T> && (From == Layout || From == layout::rows), int> = 0>
  WC_DETAIL_INLINE view(const view<U, Rank, From>& other)
      : data_(other.data_), extents_(other.extents_), strides_(other.strides_), origin_(other.origin_) {}

  WC_DETAIL_INLINE T* data() const { return data_; }
  WC_DETAIL_INLINE index_t extent(int dimension, place at = place::current()) const {
    return extents_.values[checked_dimension(dimension, at)];
  }
  WC_DETAIL_INLINE index_t stride(int dimension, place at = place::current()) const {
    return step(checked_dimension(dimension, at));
  }
  WC_DETAIL_INLINE index_t size() const {
    index_t product = 1;
    for (const index_t extent : extents_.values) product *= extent;
    return product;
  }
  WC_DETAIL_INLINE bool empty() const { return size() == 0; }

  // Whether the elements are adjacent and in row-major order.
  WC_DETAIL_INLINE bool is_dense() const {
    index_t inner = 1;
    for (int dimension = Rank - 1; dimension >= 0; --dimension) {
      if (extents_.values[dimension] > 1 && step(dimension) != inner) return empty();
      inner *= extents_.values[dimension];
    }
    return true;
  }

  template <class... Rest>
  WC_DETAIL_INLINE T& operator()(detail::placed_index first, Rest... rest) const {
    static_assert(sizeof...(Rest) + 1 == Rank, "give one index for each dimension, or use slice()");
    static_assert(detail::are_integers<Rest...>, "an index must be an integer");
    return element(first, std::make_integer_sequence<int, Rank>{}, first.index, any_index(rest)...);
  }

  WC_DETAIL_INLINE T& operator[](detail::placed_index index) const {
    static_assert(Rank == 1, "write v(i, j) for a view of several dimensions, or v.slice(i) for a row");
    return (*this)(index);
  }

#ifdef SYCL_LANGUAGE_VERSION
  WC_DETAIL_INLINE T& operator[](const detail::placed_id<Rank>& id) const {
    return element_at(id, std::make_integer_sequence<int, Rank>{});
  }
#endif

  // The box of `lengths` that starts at `offsets`.
  WC_DETAIL_INLINE view subview(const any_index (&offsets)[Rank], const any_index (&lengths)[Rank],
                                place at = place::current()) const {
    detail::index_array<Rank> corner{};
    detail::index_array<Rank> box{};
    for (int dimension = 0; dimension < Rank; ++dimension) {
      corner.values[dimension] = offsets[dimension].value;
      box.values[dimension] = lengths[dimension].value;
    }
    return part_at(corner, box, at);
  }

  // The same along the first dimension only.
  WC_DETAIL_INLINE view subview(detail::placed_index offset, any_index length) const {
    detail::index_array<Rank> box = extents_;
    box.values[0] = length.value;
    return part_at({{offset.index.value}}, box, offset.place);
  }

  // Fixes one dimension. Of a matrix, `slice(i)` is a row and `slice<1>(j)` a column.
  template <int Dimension = 0>
  WC_DETAIL_INLINE auto slice(detail::placed_index fixed) const {
    static_assert(Rank > 1 && Dimension >= 0 && Dimension < Rank, "slice() needs a dimension to drop");
    using part_type = view<T, Rank - 1, Dimension == Rank - 1 ? layout::strided : Layout>;
    if constexpr (detail::checks_enabled) {
      if (WC_DETAIL_UNLIKELY(!extents_.admits(Dimension, fixed.index))) {
        detail::index_array<Rank> corner{};
        detail::index_array<Rank> lengths = extents_;
        corner.values[Dimension] = fixed.index.value;
        lengths.values[Dimension] = 1;
        const unsigned unsigned_indices = unsigned{fixed.index.is_unsigned} << Dimension;
        detail::stop_out_of_bounds<Rank>({fixed.place, unsigned_indices, origin_, corner, extents_}, lengths);
        if constexpr (!detail::failure_ends_thread) return empty_part<part_type>();
      }
    }
    part_type part;
    part.data_ = data_ + fixed.index.value * step(Dimension);
    part.origin_ = origin_of_part();
    for (int kept = 0; kept < Rank - 1; ++kept) {
      const int dimension = kept < Dimension ? kept : kept + 1;
      part.extents_.set(kept, extents_.values[dimension]);
      part.strides_.values[kept] = step(dimension);
    }
    return part;
  }

  // A copy that reports under this name. The host keeps the text; device code must pass a literal.
  [[nodiscard]] WC_DETAIL_INLINE view labeled(const char* label) const {
    view copy = *this;
#if defined(__CUDA_ARCH__) || defined(__SYCL_DEVICE_ONLY__)
    copy.origin_.label = reinterpret_cast<wc_bits>(label);
#else
    copy.origin_.label = detail::keep_label(label);
#endif
    return copy;
  }

 private:
  template <class, int, layout>
  friend class view;
  template <class...>
  friend class soa_view;
  template <class, layout>
  friend class deferred_view;
  friend struct detail::view_access;

  template <class Array, std::size_t... Dimensions>
  WC_DETAIL_INLINE view(Array& array, std::index_sequence<Dimensions...> /*dimensions*/)
      : data_(reinterpret_cast<T*>(&array)), extents_({std::extent_v<Array, Dimensions>...}) {
    set_dense_strides();
  }

  WC_DETAIL_INLINE void set_dense_strides() {
    strides_.values[Rank - 1] = 1;
    for (int dimension = Rank - 1; dimension > 0; --dimension) {
      strides_.values[dimension - 1] = strides_.values[dimension] * extents_.values[dimension];
    }
  }

  WC_DETAIL_INLINE void validate(place at) {
    bool is_valid = true;
    for (const index_t extent : extents_.values) {
      is_valid &= detail::require((detail::decomposer{} << extent) >= 0, at, "extent >= 0",
                                  "a view's extent is negative");
    }
    if (Layout == layout::rows && extents_.values[Rank - 1] > 1) {
      is_valid &=
          detail::require((detail::decomposer{} << strides_.values[Rank - 1]) == 1, at, "last stride == 1",
                          "use wc::strided_view where a row's elements are not adjacent");
    }
    if (!is_valid) extents_ = {};
  }

  static WC_DETAIL_INLINE int checked_dimension(int dimension, place at) {
    const bool is_valid = detail::require(dimension >= 0 && dimension < Rank, at, "0 <= dimension < rank",
                                          "the view has no such dimension");
    return is_valid ? dimension : 0;
  }

  WC_DETAIL_INLINE index_t step(int dimension) const {
    return Layout == layout::rows && dimension == Rank - 1 ? 1 : strides_.values[dimension];
  }

  WC_DETAIL_INLINE detail::view_origin origin_of_part() const {
    return {origin_.tag | detail::view_origin::subview_flag, origin_.label};
  }

  template <class Part>
  WC_DETAIL_INLINE Part empty_part() const {
    Part part;
    part.origin_ = origin_of_part();
    return part;
  }

  WC_DETAIL_INLINE view part_at(const detail::index_array<Rank>& corner, const detail::index_array<Rank>& box,
                                [[maybe_unused]] place at) const {
    if constexpr (detail::checks_enabled) {
      bool fits = true;
      for (int dimension = 0; dimension < Rank; ++dimension) {
        fits &= extents_.admits(dimension, corner.values[dimension], box.values[dimension]);
      }
      if (WC_DETAIL_UNLIKELY(!fits)) {
        detail::stop_out_of_bounds<Rank>({at, 0, origin_, corner, extents_}, box);
        if constexpr (!detail::failure_ends_thread) return empty_part<view>();
      }
    }
    view part = *this;
    part.origin_ = origin_of_part();
    for (int dimension = 0; dimension < Rank; ++dimension) {
      part.data_ += corner.values[dimension] * step(dimension);
      part.extents_.set(dimension, box.values[dimension]);
    }
    return part;
  }

  template <int... Dimensions, class... Indices>
  WC_DETAIL_INLINE T& element([[maybe_unused]] const detail::placed_index& first,
                              std::integer_sequence<int, Dimensions...> /*dimensions*/,
                              Indices... indices) const {
    if constexpr (detail::checks_enabled) {
      if (WC_DETAIL_UNLIKELY(!(static_cast<int>(extents_.admits(Dimensions, indices)) & ...))) {
        const unsigned unsigned_indices = ((unsigned{indices.is_unsigned} << Dimensions) | ...);
        detail::stop_out_of_bounds<Rank>(
            {first.place, unsigned_indices, origin_, {{indices.for_report()...}}, extents_});
#ifdef __SYCL_DEVICE_ONLY__
        return detail::stand_in<T>();
#endif
      }
      // NVVM learns late that a failure ends the thread, so without this it would repeat a check.
      (detail::assume(extents_.admits(Dimensions, indices)), ...);
    }
    T* element = data_;
    ((element += indices.value * step(Dimensions)), ...);
    return *element;
  }

  template <int... Dimensions>
  WC_DETAIL_INLINE T& element_at(const detail::placed_id<Rank>& id,
                                 std::integer_sequence<int, Dimensions...> dimensions) const {
    return element({id.indices[0], id.place}, dimensions, any_index(id.indices[Dimensions])...);
  }

  T* data_ = nullptr;
  detail::extent_array<Rank> extents_;
  detail::index_array<Rank> strides_{};
  detail::view_origin origin_;
};

template <class T, class... Extents,
          std::enable_if_t<(sizeof...(Extents) > 0) && detail::are_integers<Extents...>, int> = 0>
view(T*, Extents...) -> view<T, sizeof...(Extents)>;

template <class Array, std::enable_if_t<std::is_array_v<Array>, int> = 0>
view(Array&) -> view<std::remove_all_extents_t<Array>, std::rank_v<Array>>;

}  // namespace warpcheck
