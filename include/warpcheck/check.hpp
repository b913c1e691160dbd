// WC_ASSERT and WC_EXPECT, for device and host code.
#pragma once

#include <warpcheck/detail/decompose.hpp>
#include <warpcheck/detail/failure.hpp>

// WC_ASSERT(condition) or WC_ASSERT(condition, "pattern {}", arguments...). Records a failure, then ends the
// thread; on the host it throws. The message's arguments are evaluated only on failure. As with `assert`, a
// condition with a comma outside parentheses needs a pair around it.
#define WC_ASSERT(...) \
  static_cast<void>(WC_DETAIL_ASSERT(#__VA_ARGS__, __VA_ARGS__, ::warpcheck::detail::end_of_message{}))

// The same, but the thread goes on. Yields the condition as a bool.
#define WC_EXPECT(...) \
  WC_DETAIL_CHECK(false, #__VA_ARGS__, __VA_ARGS__, ::warpcheck::detail::end_of_message{})

// The same two, counted under a category: WC_EXPECT_IN("halo", condition). The category is a string literal,
// which may be chosen at run time.
#define WC_ASSERT_IN(category, ...)                                                                         \
  static_cast<void>(WC_DETAIL_ASSERT(::warpcheck::detail::in_category(category, #__VA_ARGS__), __VA_ARGS__, \
                                     ::warpcheck::detail::end_of_message{}))
#define WC_EXPECT_IN(category, ...)                                                             \
  WC_DETAIL_CHECK(false, ::warpcheck::detail::in_category(category, #__VA_ARGS__), __VA_ARGS__, \
                  ::warpcheck::detail::end_of_message{})

// Clang warns of `x << a == b`, and GCC of `x <= a == b`.
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-chained-comparison)
#ifdef __clang__
#define WC_DETAIL_DECOMPOSE(condition) (::warpcheck::detail::decomposer{} <= condition)
#else
#define WC_DETAIL_DECOMPOSE(condition) (::warpcheck::detail::decomposer{} << condition)
#endif
// NOLINTEND(bugprone-macro-parentheses,bugprone-chained-comparison)

// nvcc drops a template's call to a host-only operator from a kernel without a word, and the check with it. So
// the call is also written into the user's own function, where it never runs, but where nvcc does object.
// NOLINTBEGIN(bugprone-macro-parentheses): one argument is an operator.
#ifdef __CUDA_ARCH__
#define WC_DETAIL_IF_CALLED(failure, name, call)                                               \
  if constexpr (std::decay_t<decltype(failure)>::calls == ::warpcheck::detail::called::name) { \
    static_cast<void>(failure.never() && static_cast<bool>(call));                             \
  }
#define WC_DETAIL_IF_COMPARED(failure, name, op) \
  WC_DETAIL_IF_CALLED(failure, name, failure.condition.left op failure.condition.right)
#define WC_DETAIL_REFUSE_HOST_OPERATOR(failure)                  \
  WC_DETAIL_IF_CALLED(failure, to_bool, failure.condition.value) \
  WC_DETAIL_IF_COMPARED(failure, equal, ==)                      \
  WC_DETAIL_IF_COMPARED(failure, unequal, !=)                    \
  WC_DETAIL_IF_COMPARED(failure, less, <)                        \
  WC_DETAIL_IF_COMPARED(failure, at_most, <=)                    \
  WC_DETAIL_IF_COMPARED(failure, greater, >)                     \
  WC_DETAIL_IF_COMPARED(failure, at_least, >=)
#else
#define WC_DETAIL_REFUSE_HOST_OPERATOR(failure)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#define WC_DETAIL_FIRST(first, ...) first

// DPC++'s __builtin_FILE has no folder.
#define WC_DETAIL_CHECK(stops, text, condition, ...)                                                        \
  ::warpcheck::detail::check<stops>(                                                                        \
      WC_DETAIL_DECOMPOSE(condition), ::warpcheck::detail::source_place::current(__FILE__), text,           \
      [&](const auto& wc_detail_failure) {                                                                  \
        static_assert(::warpcheck::detail::fields_in(WC_DETAIL_FIRST(__VA_ARGS__, 0)) ==                    \
                          decltype(::warpcheck::detail::count_arguments(__VA_ARGS__))::value,               \
                      "a check's message must be a string literal with one {} for each argument after it"); \
        WC_DETAIL_REFUSE_HOST_OPERATOR(wc_detail_failure)                                                   \
        wc_detail_failure(__VA_ARGS__);                                                                     \
      })

#ifdef WC_DISABLE_CHECKS
// Still compiled, so that it stays valid and its variables stay used.
#define WC_DETAIL_ASSERT(...) (false && WC_DETAIL_CHECK(true, __VA_ARGS__))
#else
#define WC_DETAIL_ASSERT(...) WC_DETAIL_CHECK(true, __VA_ARGS__)
#endif

namespace warpcheck::detail {

// Follows the last argument, because C++17 lets no `...` of a macro be empty.
struct end_of_message {};

WC_HOST_DEVICE constexpr int fields_in(end_of_message /*no_message*/) { return -1; }

WC_HOST_DEVICE constexpr int fields_in(const char* pattern) {
  int fields = 0;
  for (; *pattern != 0; ++pattern) {
    if (*pattern != '{') continue;
    if (pattern[1] == '{') {
      ++pattern;
    } else {
      ++fields;
    }
  }
  return fields;
}

template <class... Arguments>
WC_HOST_DEVICE std::integral_constant<int, static_cast<int>(sizeof...(Arguments)) - 2> count_arguments(
    const Arguments&...);

template <bool Stops>
WC_DETAIL_OUT_OF_LINE void record_check(wc_word line, const wc_item* items, wc_word item_count) {
  record_failure<Stops>(Stops ? WC_KIND_ASSERTION : WC_KIND_EXPECTATION, line, items, item_count);
}

struct categorized_text {
  const char* category;
  const char* text;
};

WC_HOST_DEVICE constexpr categorized_text in_category(const char* category, const char* text) {
  return {category, text};
}

WC_DETAIL_INLINE item_list<1> spelling_items(const char* text) {
  return text_item(text).as(WC_ROLE_EXPRESSION);
}
WC_DETAIL_INLINE item_list<2> spelling_items(categorized_text spelled) {
  return join(text_item(spelled.category).as(WC_ROLE_CATEGORY), spelling_items(spelled.text));
}

template <bool Stops, class Condition, class Text = const char*>
struct failed_check {
  const Condition& condition;
  source_place place;
  Text text;

  static constexpr called calls = operator_of<Condition>::value;
  WC_DETAIL_INLINE bool never() const { return false; }

  WC_DETAIL_INLINE void operator()(end_of_message /*no_message*/) const {
    record(one_item(WC_TYPE_NOTHING, 0));
  }

  // By value, so that an argument may be a host constant. The last is the end_of_message.
  WC_DETAIL_CALLS_USER_CODE
  template <class... Arguments>
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  WC_DETAIL_INLINE void operator()(const char* pattern, Arguments... arguments) const {
    auto message = format_items(pattern, argument_items(arguments)...);
    --message.items[0].size;
    record(message);
  }

  template <std::size_t Size>
  WC_DETAIL_INLINE void record(const item_list<Size>& message) const {
    const auto list =
        join(text_item(place.file).as(WC_ROLE_FILE), text_item(place.function).as(WC_ROLE_FUNCTION),
             values_of(condition).as(WC_ROLE_VALUES), spelling_items(text), message.as(WC_ROLE_MESSAGE));
    constexpr wc_word count = sizeof list.items / sizeof(wc_item);
    const auto line = static_cast<wc_word>(place.line);
    record_check<Stops>(line, list.items, count);
    if constexpr (Stops) end_thread();
  }
};

WC_DETAIL_CALLS_USER_CODE
template <bool Stops, class Condition, class Text, class AddMessage>
WC_DETAIL_INLINE constexpr bool check(const Condition& condition, [[maybe_unused]] source_place place,
                                      [[maybe_unused]] Text text,
                                      [[maybe_unused]] const AddMessage& add_message) {
  const bool holds = static_cast<bool>(condition);
  if constexpr (checks_enabled) {
    if (WC_DETAIL_UNLIKELY(!holds)) {
      add_message(failed_check<Stops, Condition, Text>{condition, place, text});
    }
  }
  return holds;
}

// The library's own assertion, reported at its caller's place. It can yield false only in SYCL.
template <class Condition>
WC_DETAIL_INLINE bool require(const Condition& condition, source_place place, const char* text,
                              const char* message) {
  if (checks_enabled && WC_DETAIL_UNLIKELY(!condition)) {
    failed_check<true, Condition>{condition, place, text}.record(text_item(message));
    return failure_ends_thread;
  }
  return true;
}

}  // namespace warpcheck::detail
