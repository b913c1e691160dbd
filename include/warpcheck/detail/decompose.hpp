// Takes a condition apart without evaluating anything twice. `decomposer{} << a < b` parses as
// `(decomposer{} << a) < b`, which leaves both operands in a `comparison`. `&&`, `||` and `?:` are left to
// the language, so they keep their short circuit and arrive as a plain value.
#pragma once

#include <warpcheck/format.hpp>

namespace warpcheck::detail {

// Scalars travel by value: device code may read a host constant, but may not bind a reference to it.
template <class T>
using if_scalar = std::enable_if_t<!is_object<T>, int>;
template <class T>
using if_object = std::enable_if_t<is_object<T>, int>;

template <class T, class = void>
struct promoted_integer {};
template <class T>
struct promoted_integer<T, std::enable_if_t<!is_object<T> && (std::is_integral_v<T> || std::is_enum_v<T>) &&
                                            std::is_convertible_v<T, int>>> {
  using type = decltype(+std::declval<T>());
};

template <class L, class R>
using mixed_signs = std::enable_if_t<std::is_signed_v<typename promoted_integer<L>::type> !=
                                     std::is_signed_v<typename promoted_integer<R>::type>>;

template <class T>
WC_DETAIL_INLINE constexpr bool is_negative([[maybe_unused]] T value) {
  if constexpr (std::is_signed_v<decltype(+value)>) {
    return +value < 0;
  } else {
    return false;
  }
}

// Orders two integers by value, where the language would turn a negative one into a large one.
template <class L, class R>
WC_DETAIL_INLINE constexpr int order_of(L left, R right) {
  if (is_negative(left)) return -1;
  if (is_negative(right)) return 1;
  using common = decltype(+left + +right);
  const auto a = static_cast<common>(left);
  const auto b = static_cast<common>(right);
  return a < b ? -1 : (a == b ? 0 : 1);
}

// The operator of a class that a condition calls, if any. Those of scalars are `none`.
enum class called { none, to_bool, equal, unequal, less, at_most, greater, at_least };

template <class L, class R, called Operator>
struct comparison {
  L left;
  R right;
  const char* pattern;
  bool holds;

  WC_DETAIL_INLINE constexpr explicit operator bool() const { return holds; }
  WC_DETAIL_INLINE auto values() const { return format_items(pattern, items_of(left), items_of(right)); }
};

// `L` is a scalar, or a reference to an object that lives until the check has ended.
template <class L>
struct operand {
  L value;

  WC_DETAIL_CALLS_USER_CODE
  WC_DETAIL_INLINE constexpr explicit operator bool() const { return static_cast<bool>(value); }

  WC_DETAIL_INLINE auto values() const {
    if constexpr (std::is_same_v<L, bool>) {
      return one_item(WC_TYPE_NOTHING, 0);
    } else {
      return items_of(value);
    }
  }
};

struct decomposer {
  template <class T, if_scalar<T> = 0>
  WC_DETAIL_INLINE constexpr operand<T> operator<<(T value) const {
    return {value};
  }
  template <class T, if_object<T> = 0>
  WC_DETAIL_INLINE constexpr operand<T&> operator<<(T&& value) const {
    return {value};
  }
  template <class T, if_scalar<T> = 0>
  WC_DETAIL_INLINE constexpr operand<T> operator<=(T value) const {
    return {value};
  }
  template <class T, if_object<T> = 0>
  WC_DETAIL_INLINE constexpr operand<T&> operator<=(T&& value) const {
    return {value};
  }
};

// A literal 0 or NULL has become an integer by the time it meets its pointer.
template <class L, class R>
constexpr bool is_null_test = std::is_pointer_v<L> && std::is_integral_v<R>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define WC_DETAIL_COMPARISON(op, name)                                                           \
  WC_DETAIL_CALLS_USER_CODE                                                                      \
  template <class L, class R>                                                                    \
  WC_DETAIL_INLINE constexpr comparison<L, R, called::name> compare_##name(L left, R right) {    \
    bool holds = false;                                                                          \
    if constexpr (supports<mixed_signs, L, R>) {                                                 \
      holds = order_of(left, right) op 0;                                                        \
    } else if constexpr (is_null_test<L, R>) {                                                   \
      holds = reinterpret_cast<wc_bits>(left) op static_cast<wc_bits>(right);                    \
    } else if constexpr (is_null_test<R, L>) {                                                   \
      holds = static_cast<wc_bits>(left) op reinterpret_cast<wc_bits>(right);                    \
    } else {                                                                                     \
      holds = static_cast<bool>(left op right);                                                  \
    }                                                                                            \
    return {left, right, "{} " #op " {}", holds};                                                \
  }                                                                                              \
  template <class L, class R, if_scalar<R> = 0>                                                  \
  WC_DETAIL_INLINE constexpr auto operator op(operand<L> left, R right) {                        \
    return compare_##name<L, R>(left.value, right);                                              \
  }                                                                                              \
  template <class L, class R, if_object<R> = 0>                                                  \
  WC_DETAIL_INLINE constexpr auto operator op(operand<L> left, R&& right) {                      \
    return compare_##name<L, R&>(left.value, right);                                             \
  }                                                                                              \
  template <class A, class B, called Operator, class R>                                          \
  WC_DETAIL_INLINE constexpr auto operator op(const comparison<A, B, Operator>& left, R right) { \
    return compare_##name<bool, R>(left.holds, right);                                           \
  }

// These bind no tighter than the decomposer's `<<`, so they arrive here to be computed.
#define WC_DETAIL_ARITHMETIC(op)                                                                 \
  WC_DETAIL_CALLS_USER_CODE                                                                      \
  template <class L, class R>                                                                    \
  WC_DETAIL_INLINE constexpr auto operator op(operand<L> left, R right) {                        \
    return operand<decltype(left.value op right)>{left.value op right};                          \
  }                                                                                              \
  template <class A, class B, called Operator, class R>                                          \
  WC_DETAIL_INLINE constexpr auto operator op(const comparison<A, B, Operator>& left, R right) { \
    return operand<bool>{left.holds} op right;                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

WC_DETAIL_COMPARISON(==, equal)
WC_DETAIL_COMPARISON(!=, unequal)
WC_DETAIL_COMPARISON(<, less)
WC_DETAIL_COMPARISON(<=, at_most)
WC_DETAIL_COMPARISON(>, greater)
WC_DETAIL_COMPARISON(>=, at_least)
WC_DETAIL_ARITHMETIC(<<)
WC_DETAIL_ARITHMETIC(>>)
WC_DETAIL_ARITHMETIC(&)
WC_DETAIL_ARITHMETIC(|)
WC_DETAIL_ARITHMETIC(^)

#undef WC_DETAIL_COMPARISON
#undef WC_DETAIL_ARITHMETIC

template <class T>
WC_DETAIL_INLINE item_list<1> values_of(const T& /*plain_value*/) {
  return one_item(WC_TYPE_NOTHING, 0);
}
template <class L>
WC_DETAIL_INLINE auto values_of(const operand<L>& condition) {
  return condition.values();
}
template <class L, class R, called Operator>
WC_DETAIL_INLINE auto values_of(const comparison<L, R, Operator>& condition) {
  return condition.values();
}

template <class Condition>
struct operator_of : std::integral_constant<called, called::none> {};
template <class L>
struct operator_of<operand<L>>
    : std::integral_constant<called, is_object<L> ? called::to_bool : called::none> {};
template <class L, class R, called Operator>
struct operator_of<comparison<L, R, Operator>>
    : std::integral_constant<called, is_object<L> || is_object<R> ? Operator : called::none> {};

}  // namespace warpcheck::detail
