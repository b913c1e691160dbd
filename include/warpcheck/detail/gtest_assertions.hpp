// GoogleTest's assertions in device code.
//
// nvcc reads a file once for the host and once for each architecture. This header is for the second reading,
// so the host keeps GoogleTest's own macros. That reading also parses host functions, and throws them away:
// these macros must therefore accept whatever GoogleTest's do.
#pragma once

#include <iosfwd>

#include <warpcheck/check.hpp>

namespace warpcheck::detail::gtest {

template <class T, if_scalar<T> = 0>
WC_DETAIL_INLINE operand<T> held(T value) {
  return {value};
}
template <class T, if_object<T> = 0>
WC_DETAIL_INLINE operand<const T&> held(const T& value) {
  return {value};
}

// What converts only to an AssertionResult can be in host code alone, so its value here does not matter.
template <class T, if_scalar<T> = 0>
WC_DETAIL_INLINE T testable(T value) {
  return value;
}
template <class T, if_object<T> = 0>
WC_DETAIL_INLINE decltype(auto) testable([[maybe_unused]] T&& value) {
  if constexpr (std::is_constructible_v<bool, T>) {
    return static_cast<T&&>(value);
  } else {
    return false;
  }
}

template <std::size_t Size>
struct verdict {
  bool holds;
  item_list<Size> values;

  WC_DETAIL_INLINE explicit operator bool() const { return holds; }
};

template <std::size_t Size>
WC_DETAIL_INLINE verdict<Size> verdict_of(bool holds, const item_list<Size>& values) {
  return {holds, values};
}

WC_DETAIL_INLINE verdict<1> verdict_of(bool holds) { return {holds, one_item(WC_TYPE_NOTHING, 0)}; }

// A template cannot object to a host-only operator, since host code uses it too, and nvcc would drop such a
// call from a kernel without a word: the assertion would pass. So the macro also writes the comparison into
// the user's own function, where it never runs, but where nvcc does object.
template <class L, class R, std::size_t Size>
struct relation : verdict<Size> {
  template <class T>
  using stand_in = std::conditional_t<is_object<L> || is_object<R>, std::remove_reference_t<T>, int>;

  WC_DETAIL_INLINE bool never() const { return false; }
  WC_DETAIL_INLINE const stand_in<L>& left() const { return *static_cast<const stand_in<L>*>(anywhere()); }
  WC_DETAIL_INLINE const stand_in<R>& right() const { return *static_cast<const stand_in<R>*>(anywhere()); }
  WC_DETAIL_INLINE const void* anywhere() const { return this; }
};

template <class L, class R, std::size_t Size>
WC_DETAIL_INLINE relation<L, R, Size> relation_of(bool holds, const item_list<Size>& values) {
  return {{holds, values}};
}

// Unlike WC_EXPECT, these compare mixed signs as the language does, because GoogleTest does.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define WC_DETAIL_RELATION(name, op)                                                                      \
  WC_DETAIL_CALLS_USER_CODE                                                                               \
  template <class L, class R>                                                                             \
  WC_DETAIL_INLINE auto name(operand<L> left, operand<R> right) {                                         \
    bool holds = false;                                                                                   \
    if constexpr (is_null_test<L, R>) {                                                                   \
      holds = reinterpret_cast<wc_bits>(left.value) op static_cast<wc_bits>(right.value);                 \
    } else if constexpr (is_null_test<R, L>) {                                                            \
      holds = static_cast<wc_bits>(left.value) op reinterpret_cast<wc_bits>(right.value);                 \
    } else {                                                                                              \
      holds = static_cast<bool>(left.value op right.value);                                               \
    }                                                                                                     \
    return relation_of<L, R>(holds,                                                                       \
                             format_items("{} " #op " {}", items_of(left.value), items_of(right.value))); \
  }
// NOLINTEND(bugprone-macro-parentheses)

WC_DETAIL_RELATION(equal, ==)
WC_DETAIL_RELATION(unequal, !=)
WC_DETAIL_RELATION(less, <)
WC_DETAIL_RELATION(at_most, <=)
WC_DETAIL_RELATION(greater, >)
WC_DETAIL_RELATION(at_least, >=)

#undef WC_DETAIL_RELATION

// On the bits, so that fast-math options cannot change the answer.
template <class Word, class Float>
WC_DETAIL_INLINE auto within_four_ulps(Float left, Float right, Word infinity) {
  constexpr Word sign = Word{1} << (sizeof(Word) * 8 - 1);
  Word a;
  Word b;
  memcpy(&a, &left, sizeof a);
  memcpy(&b, &right, sizeof b);
  const Word x = a & ~sign;
  const Word y = b & ~sign;
  const Word ulps = ((a ^ b) & sign) != 0 ? x + y : (x > y ? x - y : y - x);
  return verdict_of(x <= infinity && y <= infinity && ulps <= 4,
                    format_items("{} == {} within 4 ULPs", items_of(left), items_of(right)));
}

WC_DETAIL_INLINE auto float_equal(float left, float right) {
  return within_four_ulps(left, right, std::uint32_t{0x7F800000});
}
WC_DETAIL_INLINE auto double_equal(double left, double right) {
  return within_four_ulps(left, right, std::uint64_t{0x7FF0000000000000});
}

WC_DETAIL_INLINE auto near(double left, double right, double error) {
  return verdict_of(fabs(left - right) <= error,
                    format_items("|{} - {}| <= {}", items_of(left), items_of(right), items_of(error)));
}

// What `<<` has gathered. The first item is a placeholder, since a list cannot be empty.
template <std::size_t Size = 1>
struct message {
  item_list<Size> pieces;

  template <std::size_t More>
  WC_DETAIL_INLINE message<Size + More> with(const item_list<More>& piece) const {
    return {join(pieces, piece.as(WC_ROLE_MESSAGE))};
  }

  template <class T, if_scalar<T> = 0>
  WC_DETAIL_INLINE auto operator<<(T value) const {
    return with(argument_items(value));
  }
  template <class T, if_object<T> = 0>
  WC_DETAIL_INLINE auto operator<<(const T& value) const {
    return with(items_of(value));
  }
  // For std::endl in host code.
  WC_DETAIL_INLINE auto operator<<(std::ostream& (* /*manipulator*/)(std::ostream&)) const {
    return with(text_item("\n"));
  }
};

[[maybe_unused]] WC_DETAIL_OUT_OF_LINE void record_result(wc_word kind, wc_word line, const wc_item* items,
                                                          wc_word item_count) {
  record_failure<false>(kind, line, items, item_count);
}

template <std::size_t Values>
struct result {
  wc_word kind;
  source_place place;
  const char* text;
  item_list<Values> values;

  // As in GoogleTest, `=` binds less tightly than the user's `<<`, and gives `return` a void to return.
  template <std::size_t Pieces>
  WC_DETAIL_INLINE void operator=(const message<Pieces>& streamed) const {
    const auto list =
        join(text_item(place.file).as(WC_ROLE_FILE), text_item(place.function).as(WC_ROLE_FUNCTION),
             values.as(WC_ROLE_VALUES), spelling_items(text), streamed.pieces);
    record_result(kind, static_cast<wc_word>(place.line), list.items, sizeof list.items / sizeof(wc_item));
  }
};

template <std::size_t Values>
WC_DETAIL_INLINE result<Values> result_of(wc_word kind, source_place place, const char* text,
                                          const verdict<Values>& failed) {
  return {kind, place, text, failed.values};
}

}  // namespace warpcheck::detail::gtest

// NOLINTBEGIN(bugprone-macro-parentheses): the user's `<<` follows.
#define WC_DETAIL_RESULT(kind, text, failed)                                                            \
  ::warpcheck::detail::gtest::result_of(                                                                \
      kind, ::warpcheck::detail::source_place::current(__FILE__, __builtin_FUNCTION(), __LINE__), text, \
      failed) = ::warpcheck::detail::gtest::message<> {}

#define WC_DETAIL_UNLESS(...)                                                   \
  switch (0)                                                                    \
  case 0:                                                                       \
  default:                                                                      \
    if (const auto wc_detail_verdict = ::warpcheck::detail::gtest::__VA_ARGS__) \
      ;                                                                         \
    else

#define WC_DETAIL_RELATES(name, a, op, b)                                         \
  name(::warpcheck::detail::gtest::held(a), ::warpcheck::detail::gtest::held(b)); \
  wc_detail_verdict.holds || (wc_detail_verdict.never() &&                        \
                              static_cast<bool>(wc_detail_verdict.left() op wc_detail_verdict.right()))
// NOLINTEND(bugprone-macro-parentheses)

#define WC_DETAIL_EXPECT_THAT(text, ...) \
  WC_DETAIL_UNLESS(__VA_ARGS__) WC_DETAIL_RESULT(WC_KIND_TEST_EXPECTATION, text, wc_detail_verdict)
#define WC_DETAIL_ASSERT_THAT(text, ...) \
  WC_DETAIL_UNLESS(__VA_ARGS__) return WC_DETAIL_RESULT(WC_KIND_TEST_ASSERTION, text, wc_detail_verdict)
#define WC_DETAIL_ALWAYS(kind, text) \
  WC_DETAIL_RESULT(kind, text, ::warpcheck::detail::gtest::verdict_of(false))

#undef EXPECT_TRUE
#undef EXPECT_FALSE
#undef EXPECT_EQ
#undef EXPECT_NE
#undef EXPECT_LT
#undef EXPECT_LE
#undef EXPECT_GT
#undef EXPECT_GE
#undef EXPECT_FLOAT_EQ
#undef EXPECT_DOUBLE_EQ
#undef EXPECT_NEAR
#undef ASSERT_TRUE
#undef ASSERT_FALSE
#undef ASSERT_EQ
#undef ASSERT_NE
#undef ASSERT_LT
#undef ASSERT_LE
#undef ASSERT_GT
#undef ASSERT_GE
#undef ASSERT_FLOAT_EQ
#undef ASSERT_DOUBLE_EQ
#undef ASSERT_NEAR
#undef ADD_FAILURE
#undef FAIL
#undef GTEST_SKIP
#undef SUCCEED

#define EXPECT_TRUE(a)                         \
  WC_DETAIL_EXPECT_THAT("EXPECT_TRUE(" #a ")", \
                        verdict_of(static_cast<bool>(::warpcheck::detail::gtest::testable(a))))
#define EXPECT_FALSE(a) WC_DETAIL_EXPECT_THAT("EXPECT_FALSE(" #a ")", verdict_of(static_cast<bool>(!(a))))
#define EXPECT_EQ(a, b) WC_DETAIL_EXPECT_THAT("EXPECT_EQ(" #a ", " #b ")", WC_DETAIL_RELATES(equal, a, ==, b))
#define EXPECT_NE(a, b) \
  WC_DETAIL_EXPECT_THAT("EXPECT_NE(" #a ", " #b ")", WC_DETAIL_RELATES(unequal, a, !=, b))
#define EXPECT_LT(a, b) WC_DETAIL_EXPECT_THAT("EXPECT_LT(" #a ", " #b ")", WC_DETAIL_RELATES(less, a, <, b))
#define EXPECT_LE(a, b) \
  WC_DETAIL_EXPECT_THAT("EXPECT_LE(" #a ", " #b ")", WC_DETAIL_RELATES(at_most, a, <=, b))
#define EXPECT_GT(a, b) \
  WC_DETAIL_EXPECT_THAT("EXPECT_GT(" #a ", " #b ")", WC_DETAIL_RELATES(greater, a, >, b))
#define EXPECT_GE(a, b) \
  WC_DETAIL_EXPECT_THAT("EXPECT_GE(" #a ", " #b ")", WC_DETAIL_RELATES(at_least, a, >=, b))
#define EXPECT_FLOAT_EQ(a, b) WC_DETAIL_EXPECT_THAT("EXPECT_FLOAT_EQ(" #a ", " #b ")", float_equal(a, b))
#define EXPECT_DOUBLE_EQ(a, b) WC_DETAIL_EXPECT_THAT("EXPECT_DOUBLE_EQ(" #a ", " #b ")", double_equal(a, b))
#define EXPECT_NEAR(a, b, error) \
  WC_DETAIL_EXPECT_THAT("EXPECT_NEAR(" #a ", " #b ", " #error ")", near(a, b, error))

#define ASSERT_TRUE(a)                         \
  WC_DETAIL_ASSERT_THAT("ASSERT_TRUE(" #a ")", \
                        verdict_of(static_cast<bool>(::warpcheck::detail::gtest::testable(a))))
#define ASSERT_FALSE(a) WC_DETAIL_ASSERT_THAT("ASSERT_FALSE(" #a ")", verdict_of(static_cast<bool>(!(a))))
#define ASSERT_EQ(a, b) WC_DETAIL_ASSERT_THAT("ASSERT_EQ(" #a ", " #b ")", WC_DETAIL_RELATES(equal, a, ==, b))
#define ASSERT_NE(a, b) \
  WC_DETAIL_ASSERT_THAT("ASSERT_NE(" #a ", " #b ")", WC_DETAIL_RELATES(unequal, a, !=, b))
#define ASSERT_LT(a, b) WC_DETAIL_ASSERT_THAT("ASSERT_LT(" #a ", " #b ")", WC_DETAIL_RELATES(less, a, <, b))
#define ASSERT_LE(a, b) \
  WC_DETAIL_ASSERT_THAT("ASSERT_LE(" #a ", " #b ")", WC_DETAIL_RELATES(at_most, a, <=, b))
#define ASSERT_GT(a, b) \
  WC_DETAIL_ASSERT_THAT("ASSERT_GT(" #a ", " #b ")", WC_DETAIL_RELATES(greater, a, >, b))
#define ASSERT_GE(a, b) \
  WC_DETAIL_ASSERT_THAT("ASSERT_GE(" #a ", " #b ")", WC_DETAIL_RELATES(at_least, a, >=, b))
#define ASSERT_FLOAT_EQ(a, b) WC_DETAIL_ASSERT_THAT("ASSERT_FLOAT_EQ(" #a ", " #b ")", float_equal(a, b))
#define ASSERT_DOUBLE_EQ(a, b) WC_DETAIL_ASSERT_THAT("ASSERT_DOUBLE_EQ(" #a ", " #b ")", double_equal(a, b))
#define ASSERT_NEAR(a, b, error) \
  WC_DETAIL_ASSERT_THAT("ASSERT_NEAR(" #a ", " #b ", " #error ")", near(a, b, error))

#define ADD_FAILURE() WC_DETAIL_ALWAYS(WC_KIND_TEST_EXPECTATION, "ADD_FAILURE()")
#define FAIL() return WC_DETAIL_ALWAYS(WC_KIND_TEST_ASSERTION, "FAIL()")
#define GTEST_SKIP() return WC_DETAIL_ALWAYS(WC_KIND_TEST_SKIP, "GTEST_SKIP()")
#define SUCCEED() WC_DETAIL_EXPECT_THAT("SUCCEED()", verdict_of(true))
