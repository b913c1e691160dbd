// The suite's kernels, in what CUDA, OpenCL C and SYCL share. Each has `in`, `out` and `n`. The including
// file supplies the words in capitals.
#ifdef __OPENCL_C_VERSION__
#include "opencl_words.cl"
#endif

KERNEL(copy_entries) {
  const int i = GLOBAL_X;
  WC_ASSERT(AT(in, i) >= 0, "entry {} is negative", i);
  AT(out, i) = AT(in, i);
}

KERNEL(count_small) {
  for (int k = 0; k < 3; ++k) AT(out, GLOBAL_X) += WC_EXPECT(k < n) ? 1 : 10;
}

KERNEL(evaluate_once) {
  int left = 0;
  int right = 0;
  int told = 0;
  WC_EXPECT(++left + n == ++right, "{}", ++told);
  AT(out, 0) = 100 * left + 10 * right + told;
}

KERNEL(show_values) {
  const float ratio = n / 4.0F;
  const unsigned long large = 0xFFFFFFFFFFFFFFF0UL + n;
  WC_EXPECT(ratio > 1.5F, "{:.2f} of {:#x}, {}", ratio, 255, "as text");
  WC_EXPECT(large <= 7);
  WC_EXPECT(-n < 1U);
  WC_EXPECT(1U < -n);
  WC_EXPECT(n == 0 && AT(in, 1000) == 0);
}

KERNEL(sort_into_categories) {
  const int i = GLOBAL_X;
  WC_EXPECT_IN(i % 4 == 0 ? "edge" : "interior", i < n);
}

KERNEL(gather) { AT(out, GLOBAL_X) = AT(in, GLOBAL_X + n); }

KERNEL(scatter) { AT(out, AT(in, GLOBAL_X)) = GLOBAL_X + 1; }

KERNEL(use_tile) {
  TILE(tile);
  TILE_AT(tile, LOCAL_X / 8, LOCAL_X % 8 + n) = LOCAL_X;
  AT(out, GLOBAL_X) = TILE_AT(tile, LOCAL_X / 8, LOCAL_X % 8);
}

KERNEL(reverse_after_check) {
  TILE(tile);
  const int i = LOCAL_X;
  TILE_AT(tile, i / 8, i % 8) = i;
  WC_ASSERT(i != n);
  BARRIER();
  AT(out, GLOBAL_X) = TILE_AT(tile, 3 - i / 8, 7 - i % 8);
}

KERNEL(check_twice) {
  WC_ASSERT(n > 0);
  AT(out, n - 1) = 1;
}

HELPER(entry_at) {
  WC_EXPECT(i != 2);
  return AT(in, i);
}

KERNEL(call_helper) { AT(out, GLOBAL_X) = CALL(entry_at, GLOBAL_X + n); }

KERNEL(find_point) { WC_EXPECT(GLOBAL_Y * 100 + GLOBAL_X != n); }

KERNEL(fill_unguarded) { AT(out, GLOBAL_X) = GLOBAL_X; }

KERNEL(fill_guarded) {
  if (GLOBAL_X < n) AT(out, GLOBAL_X) = GLOBAL_X;
}

#define EACH_KERNEL(f)                                                                             \
  f(copy_entries) f(count_small) f(evaluate_once) f(show_values) f(sort_into_categories) f(gather) \
      f(scatter) f(use_tile) f(reverse_after_check) f(check_twice) f(call_helper) f(find_point)    \
          f(fill_unguarded) f(fill_guarded)
