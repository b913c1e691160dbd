// What the record writers need from OpenCL C.
#define WC_WRITER_FUNCTION static inline __attribute__((always_inline, unused))
#define WC_WRITER_GLOBAL __global
#define WC_WRITER_TEXT __constant
#define WC_WRITER_ROLLED _Pragma("unroll 1")

WC_WRITER_FUNCTION wc_word wc_atomic_add(__global wc_word* word, wc_word value) {
  return atomic_add(word, value);
}
WC_WRITER_FUNCTION wc_word wc_atomic_max(__global wc_word* word, wc_word value) {
  return atomic_max(word, value);
}
WC_WRITER_FUNCTION wc_word wc_atomic_compare_swap(__global wc_word* word, wc_word expected, wc_word value) {
  return atomic_cmpxchg(word, expected, value);
}
WC_WRITER_FUNCTION void wc_fence(void) {}
