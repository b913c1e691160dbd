// The parameters that checks need, and WC_ASSERT and WC_EXPECT.
//
// A work-item that left early would break later barriers, so none does. After a failed WC_ASSERT or index it
// is marked as stopped, and runs on without reporting what follows from that.

// OpenCL C 1.2 has no global variables. The host finds these by name, and sets them. A `wc_buffer_` holds the
// size in bytes and the argument's place.
#define WC_CHECKS(...) \
  __global wc_queue_log *wc_log, uint wc_launch, int wc_stopped WC_DETAIL_EACH(WC_DETAIL_TAKE, __VA_ARGS__)
#define WC_HELPER_CHECKS(...) \
  __global wc_queue_log *wc_log, uint wc_launch, int *wc_stopped WC_DETAIL_EACH(WC_DETAIL_TAKE, __VA_ARGS__)
#define WC_PASS(...) wc_log, wc_launch, WC_DETAIL_STOPPED WC_DETAIL_EACH(WC_DETAIL_GIVE, __VA_ARGS__)

#define WC_DETAIL_TAKE(buffer) , ulong2 wc_buffer_##buffer
#define WC_DETAIL_GIVE(buffer) , wc_buffer_##buffer
enum { wc_buffer_ };  // To the preprocessor, an empty list has one empty name.

WC_DETAIL_OVERLOAD int* wc_flag(__private int* of_kernel) { return of_kernel; }
WC_DETAIL_OVERLOAD int* wc_flag(int* __private* of_helper) { return *of_helper; }
#define WC_DETAIL_STOPPED wc_flag(&wc_stopped)

// Whether a WC_ASSERT or an index has failed in this work-item.
#define WC_FAILED() (*WC_DETAIL_STOPPED != 0)

#ifdef WC_DISABLE_CHECKS
#define WC_DETAIL_ENABLED 0
#else
#define WC_DETAIL_ENABLED 1
#endif

// The empty string ends a message, because no `...` may be empty.
#define WC_ASSERT(...) WC_DETAIL_ASSERT(WC_DETAIL_TEST(WC_KIND_ASSERTION, "", #__VA_ARGS__, __VA_ARGS__, ""))
#define WC_EXPECT(...) WC_DETAIL_TEST(WC_KIND_EXPECTATION, "", #__VA_ARGS__, __VA_ARGS__, "")
#define WC_ASSERT_IN(category, ...) \
  WC_DETAIL_ASSERT(WC_DETAIL_TEST(WC_KIND_ASSERTION, category, #__VA_ARGS__, __VA_ARGS__, ""))
#define WC_EXPECT_IN(category, ...) WC_DETAIL_TEST(WC_KIND_EXPECTATION, category, #__VA_ARGS__, __VA_ARGS__, "")

// C cannot take a condition apart, so the host turns `WC_ASSERT(a < b)` into `WC_ASSERT_THAT(a, <, b)`.
#define WC_ASSERT_THAT(left, op, ...) \
  WC_DETAIL_ASSERT(WC_DETAIL_COMPARE(WC_KIND_ASSERTION, "", #left " " #op " " #__VA_ARGS__, left, op, __VA_ARGS__, ""))
#define WC_EXPECT_THAT(left, op, ...) \
  WC_DETAIL_COMPARE(WC_KIND_EXPECTATION, "", #left " " #op " " #__VA_ARGS__, left, op, __VA_ARGS__, "")
#define WC_ASSERT_IN_THAT(category, left, op, ...) \
  WC_DETAIL_ASSERT(WC_DETAIL_COMPARE(WC_KIND_ASSERTION, category, #left " " #op " " #__VA_ARGS__, left, op, __VA_ARGS__, ""))
#define WC_EXPECT_IN_THAT(category, left, op, ...) \
  WC_DETAIL_COMPARE(WC_KIND_EXPECTATION, category, #left " " #op " " #__VA_ARGS__, left, op, __VA_ARGS__, "")

#define WC_DETAIL_ASSERT(check) ((void)(WC_DETAIL_ENABLED && check))

#define WC_DETAIL_TEST(kind, category, text, condition, ...)                                      \
  wc_result(({                                                                                    \
    const bool wc_holds = (condition);                                                            \
    WC_DETAIL_UNLESS_HELD(kind, category, text, , __VA_ARGS__)                                    \
    wc_holds;                                                                                     \
  }))

// Adding 0 drops the address space that __typeof__ would keep.
#define WC_DETAIL_COMPARE(kind, category, text, left, op, right, ...)                        \
  wc_result(({                                                                               \
    const __typeof__((left) + 0) wc_left = (left);                                           \
    const __typeof__((right) + 0) wc_right = (right);                                        \
    const wc_item wc_left_item = wc_operand(wc_item_of(wc_left));                            \
    const wc_item wc_right_item = wc_operand(wc_item_of(wc_right));                          \
    const bool wc_holds = wc_wraps_against(wc_left_item, wc_right_item)   ? 0 op 1           \
                          : wc_wraps_against(wc_right_item, wc_left_item) ? 1 op 0           \
                          : WC_DETAIL_KEPT(left, wc_left) op WC_DETAIL_KEPT(right, wc_right); \
    WC_DETAIL_UNLESS_HELD(kind, category, text,                                              \
                          wc_add_values(wc_entry, "{} " #op " {}", wc_left_item, wc_right_item), \
                          __VA_ARGS__)                                                       \
    wc_holds;                                                                                \
  }))

// A constant stays as it was written, since 0 and NULL are null pointers and their copies are not.
#define WC_DETAIL_KEPT(written, copy) __builtin_choose_expr(__builtin_constant_p(written), (written), copy)

#define WC_DETAIL_UNLESS_HELD(kind, category, text, add_values, ...)                           \
  if (WC_DETAIL_ENABLED && __builtin_expect(!wc_holds, 0) && !*WC_DETAIL_STOPPED) {            \
    __global wc_record* wc_entry =                                                             \
        wc_identify(wc_fail(wc_log, kind, __FILE__, __func__, __LINE__, wc_launch, category, text)); \
    add_values;                                                                                \
    wc_add(wc_entry, wc_format(WC_ROLE_MESSAGE, WC_DETAIL_COUNT(__VA_ARGS__) - 1));            \
    WC_DETAIL_EACH(WC_DETAIL_ADD, __VA_ARGS__)                                                 \
    if (kind == WC_KIND_ASSERTION) *WC_DETAIL_STOPPED = 1;                                     \
  }
#define WC_DETAIL_ADD(value) wc_add(wc_entry, wc_item_of(value));

WC_WRITER_FUNCTION void wc_add_values(__global wc_record* record, __constant const char* pattern, wc_item left, wc_item right) {
  wc_add(record, wc_format(WC_ROLE_VALUES, 3));
  wc_add(record, wc_text(WC_ROLE_NONE, pattern));
  wc_add(record, left);
  wc_add(record, right);
}

// A call's result may go unused without a warning.
WC_WRITER_FUNCTION bool wc_result(bool holds) { return holds; }
