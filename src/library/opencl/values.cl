// Turns a value of any scalar or pointer type into an item.
#define WC_DETAIL_OVERLOAD WC_WRITER_FUNCTION __attribute__((overloadable))

#define WC_DETAIL_ITEM_OF(T, type, bits) \
  WC_DETAIL_OVERLOAD wc_item wc_item_of(T value) { return wc_make_item(WC_ROLE_NONE, type, 0xFFFF, bits); }

WC_DETAIL_ITEM_OF(bool, WC_TYPE_BOOL, value)
WC_DETAIL_ITEM_OF(int, WC_TYPE_SIGNED, (wc_bits)value)
WC_DETAIL_ITEM_OF(long, WC_TYPE_SIGNED, (wc_bits)value)
WC_DETAIL_ITEM_OF(uint, WC_TYPE_UNSIGNED, value)
WC_DETAIL_ITEM_OF(ulong, WC_TYPE_UNSIGNED, value)
WC_DETAIL_ITEM_OF(float, WC_TYPE_FLOAT, as_uint(value))
#ifdef cl_khr_fp64
WC_DETAIL_ITEM_OF(double, WC_TYPE_DOUBLE, as_ulong(value))
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
WC_DETAIL_ITEM_OF(half, WC_TYPE_HALF, as_ushort(value))
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
WC_DETAIL_ITEM_OF(__constant char*, WC_TYPE_TEXT, (size_t)value)
WC_DETAIL_ITEM_OF(__constant const char*, WC_TYPE_TEXT, (size_t)value)
WC_DETAIL_ITEM_OF(__constant const volatile void*, WC_TYPE_POINTER, (size_t)value)
WC_DETAIL_ITEM_OF(__global const volatile void*, WC_TYPE_POINTER, (size_t)value)
WC_DETAIL_ITEM_OF(__local const volatile void*, WC_TYPE_POINTER, (size_t)value)
WC_DETAIL_ITEM_OF(const volatile void*, WC_TYPE_POINTER, (size_t)value)

// As an operand, a `constant char*` is an address, which need not point at a string.
WC_WRITER_FUNCTION wc_item wc_operand(wc_item item) {
  if (item.type == WC_TYPE_TEXT) item.type = WC_TYPE_POINTER;
  return item;
}

// Whether the language would take the first for a large number when it compares the two.
WC_WRITER_FUNCTION bool wc_wraps_against(wc_item item, wc_item other) {
  return item.type == WC_TYPE_SIGNED && (long)item.bits < 0 && other.type == WC_TYPE_UNSIGNED;
}

WC_WRITER_FUNCTION wc_item wc_text(unsigned char role, __constant const char* text) {
  return wc_make_item(role, WC_TYPE_TEXT, 0xFFFF, (size_t)text);
}
WC_WRITER_FUNCTION wc_item wc_number(unsigned char role, wc_bits number) {
  return wc_make_item(role, WC_TYPE_UNSIGNED, 0, number);
}
WC_WRITER_FUNCTION wc_item wc_format(unsigned char role, unsigned short values) {
  return wc_make_item(role, WC_TYPE_FORMAT, values, 0);
}
