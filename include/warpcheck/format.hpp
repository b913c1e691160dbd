// Values on their way into a report. The device only copies them; the host does the formatting.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include <warpcheck/detail/record.h>
#include <warpcheck/detail/config.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): declared here because their headers are slow to compile.
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace warpcheck {
namespace detail {

template <std::size_t Size>
struct item_list {
  wc_item items[Size];

  WC_DETAIL_INLINE item_list as(unsigned char role) const {
    item_list list = *this;
    list.items[0].role = role;
    return list;
  }
};

template <std::size_t... Sizes>
WC_DETAIL_INLINE item_list<(Sizes + ...)> join(const item_list<Sizes>&... lists) {
  item_list<(Sizes + ...)> joined;
  wc_item* next = joined.items;
  const auto append = [&next](const auto& list) {
    for (const wc_item& item : list.items) *next++ = item;
  };
  (append(lists), ...);
  return joined;
}

WC_DETAIL_INLINE item_list<1> one_item(unsigned char type, wc_bits bits, unsigned short size = 0) {
  return {{{type, WC_ROLE_NONE, size, bits}}};
}

WC_DETAIL_INLINE item_list<1> text_item(const char* text, std::size_t most = 0xFFFF) {
  if (text == nullptr) return one_item(WC_TYPE_POINTER, 0);
  return one_item(WC_TYPE_TEXT, reinterpret_cast<wc_bits>(text),
                  static_cast<unsigned short>(most < 0xFFFF ? most : 0xFFFF));
}

template <class Word, class T>
WC_DETAIL_INLINE item_list<1> float_item(unsigned char type, const T& value) {
  Word bits;
  memcpy(&bits, static_cast<const void*>(&value), sizeof bits);
  return one_item(type, bits);
}

template <class T>
using custom_format = decltype(warpcheck_format(std::declval<const T&>()));
template <class T>
using string_members = std::enable_if_t<std::is_same_v<typename T::traits_type::char_type, char>,
                                        decltype(std::declval<const T&>().data())>;
// CUDA's vector types, known by having these members and no others.
template <class T>
using only_x = std::enable_if_t<sizeof(T) == sizeof(T::x)>;
template <class T>
using only_xy = std::enable_if_t<sizeof(T) == sizeof(T::x) + sizeof(T::y)>;
template <class T>
using only_xyz = std::enable_if_t<sizeof(T) == sizeof(T::x) + sizeof(T::y) + sizeof(T::z)>;
template <class T>
using only_xyzw = std::enable_if_t<sizeof(T) == sizeof(T::x) + sizeof(T::y) + sizeof(T::z) + sizeof(T::w)>;

// SYCL's ids, items and ranges.
template <class T>
using id_members =
    std::enable_if_t<std::is_same_v<std::decay_t<decltype(std::declval<const T&>()[0])>, std::size_t> &&
                     (T::dimensions >= 1 && T::dimensions <= 3)>;

template <class T>
inline constexpr bool is_half = std::is_same_v<T, __half>;

template <class T>
constexpr bool is_object =
    std::is_class_v<std::remove_reference_t<T>> || std::is_union_v<std::remove_reference_t<T>>;

template <class T>
WC_DETAIL_INLINE auto items_of(const T& value);

template <std::size_t... Sizes>
WC_DETAIL_INLINE auto format_items(const char* pattern, const item_list<Sizes>&... arguments) {
  return join(one_item(WC_TYPE_FORMAT, 0, 1 + sizeof...(Sizes)), text_item(pattern), arguments...);
}

template <class T>
WC_DETAIL_INLINE auto scalar_items(T value) {
  if constexpr (std::is_enum_v<T>) {
    return scalar_items(+static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, bool>) {
    return one_item(WC_TYPE_BOOL, value);
  } else if constexpr (std::is_same_v<T, char>) {
    return one_item(WC_TYPE_CHAR, static_cast<unsigned char>(value));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) > sizeof(wc_bits)) {
    return format_items("{:#x}{:016x}", one_item(WC_TYPE_UNSIGNED, static_cast<wc_bits>(value >> 64)),
                        one_item(WC_TYPE_UNSIGNED, static_cast<wc_bits>(value)));
  } else if constexpr (std::is_integral_v<T>) {
    return one_item(std::is_signed_v<T> ? WC_TYPE_SIGNED : WC_TYPE_UNSIGNED, static_cast<wc_bits>(+value));
  } else if constexpr (std::is_same_v<T, float>) {
    return float_item<std::uint32_t>(WC_TYPE_FLOAT, value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return float_item<wc_bits>(WC_TYPE_DOUBLE, static_cast<double>(value));
  } else if constexpr (std::is_null_pointer_v<T>) {
    return one_item(WC_TYPE_POINTER, 0);
  } else if constexpr (std::is_pointer_v<T>) {
    return one_item(WC_TYPE_POINTER, reinterpret_cast<wc_bits>(value));
  } else {
    return one_item(WC_TYPE_OPAQUE, sizeof(T));
  }
}

WC_DETAIL_CALLS_USER_CODE
template <class Id>
WC_DETAIL_INLINE auto id_items(const Id& id) {
  if constexpr (Id::dimensions == 1) {
    return scalar_items(id[0]);
  } else if constexpr (Id::dimensions == 2) {
    return format_items("({}, {})", scalar_items(id[0]), scalar_items(id[1]));
  } else {
    return format_items("({}, {}, {})", scalar_items(id[0]), scalar_items(id[1]), scalar_items(id[2]));
  }
}

WC_DETAIL_CALLS_USER_CODE
template <class T>
WC_DETAIL_INLINE auto items_of(const T& value) {
  if constexpr (supports<custom_format, T>) {
    return warpcheck_format(value);
  } else if constexpr (!is_object<T>) {
    return scalar_items(value);
  } else if constexpr (is_half<T>) {
    return float_item<std::uint16_t>(WC_TYPE_HALF, value);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return float_item<std::uint16_t>(WC_TYPE_BFLOAT16, value);
  } else if constexpr (supports<string_members, T>) {
    return text_item(value.data(), value.size());
  } else if constexpr (supports<id_members, T>) {
    return id_items(value);
  } else if constexpr (supports<only_xyzw, T>) {
    return format_items("({}, {}, {}, {})", items_of(value.x), items_of(value.y), items_of(value.z),
                        items_of(value.w));
  } else if constexpr (supports<only_xyz, T>) {
    return format_items("({}, {}, {})", items_of(value.x), items_of(value.y), items_of(value.z));
  } else if constexpr (supports<only_xy, T>) {
    return format_items("({}, {})", items_of(value.x), items_of(value.y));
  } else if constexpr (supports<only_x, T>) {
    return format_items("({})", items_of(value.x));
  } else {
    return one_item(WC_TYPE_OPAQUE, sizeof(T));
  }
}

// In a message a `char*` is text. As an operand it is an address, which need not point at a string.
template <class T>
WC_DETAIL_INLINE auto argument_items(const T& value) {
  if constexpr (!is_object<T> && std::is_convertible_v<const T&, const char*>) {
    return text_item(value);
  } else {
    return items_of(value);
  }
}

}  // namespace detail

// A pattern in the syntax of std::format, with its arguments. To make a type print in reports, declare
// beside it:
//
//   WC_HOST_DEVICE inline auto warpcheck_format(const interval& i) { return wc::format("[{}, {})", i.a, i.b);
//   }
template <class... Arguments>
WC_DETAIL_INLINE auto format(const char* pattern, const Arguments&... arguments) {
  return detail::format_items(pattern, detail::argument_items(arguments)...);
}

}  // namespace warpcheck
