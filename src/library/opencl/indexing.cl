// Checked indexing of a kernel's buffers, and of arrays.

// The number of whole elements in a buffer that WC_CHECKS lists.
#define WC_SIZE(buffer) (wc_buffer_##buffer.s0 / sizeof *(buffer))

#ifdef WC_DISABLE_CHECKS
#define WC_AT(buffer, index) ((buffer)[index])
#define WC_DETAIL_ARRAY_1(name, array, i) ((array)[i])
#define WC_DETAIL_ARRAY_2(name, array, i, j) ((array)[i][j])
#define WC_DETAIL_ARRAY_3(name, array, i, j, k) ((array)[i][j][k])
#else
// An element of such a buffer.
#define WC_AT(buffer, index)                                                                      \
  (*({                                                                                            \
    const wc_index wc_i = wc_index_of(index);                                                     \
    wc_buffer_admits(WC_DETAIL_HERE, wc_i, sizeof *(buffer), wc_buffer_##buffer)                  \
        ? (buffer) + wc_i.wc_value                                                                   \
        : (__typeof__((buffer) + 0))wc_stand_in(buffer, sizeof *(buffer), wc_log);                \
  }))

#define WC_DETAIL_ARRAY_1(name, array, i) WC_DETAIL_ELEMENT(name, 1, array, array, array, i, 0, 0, (array)[wc_i.wc_value])
#define WC_DETAIL_ARRAY_2(name, array, i, j) \
  WC_DETAIL_ELEMENT(name, 2, array, *(array), array, i, j, 0, (array)[wc_i.wc_value][wc_j.wc_value])
#define WC_DETAIL_ARRAY_3(name, array, i, j, k) \
  WC_DETAIL_ELEMENT(name, 3, array, *(array), **(array), i, j, k, (array)[wc_i.wc_value][wc_j.wc_value][wc_k.wc_value])
#endif

// An element of an array of one to three dimensions, such as `local float tile[16][17]`.
#define WC_ARRAY_AT(array, ...) \
  WC_DETAIL_JOIN(WC_DETAIL_ARRAY_, WC_DETAIL_COUNT(__VA_ARGS__))(#array, array, __VA_ARGS__)

#define WC_DETAIL_ELEMENT(name, rank, first, second, third, i, j, k, element)                   \
  (*({                                                                                          \
    wc_index wc_i = wc_index_of(i);                                                             \
    wc_index wc_j = wc_index_of(j);                                                             \
    wc_index wc_k = wc_index_of(k);                                                             \
    wc_check_array(WC_DETAIL_HERE, name, rank, &wc_i, &wc_j, &wc_k, WC_DETAIL_EXTENT(first),    \
                   WC_DETAIL_EXTENT(second), WC_DETAIL_EXTENT(third));                          \
    &element;                                                                                   \
  }))

#define WC_DETAIL_EXTENT(array) \
  ({ \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&(array)), __typeof__((array)[0])(*)[]), \
                   "WC_ARRAY_AT needs an array: for a pointer, use WC_AT and list it in WC_CHECKS"); \
    sizeof(array) / sizeof((array)[0]); \
  })

#define WC_DETAIL_HERE wc_log, wc_launch, WC_DETAIL_STOPPED, wc_kept, __FILE__, __func__, __LINE__
#define WC_DETAIL_HERE_PARAMETERS                                                                      \
  __global wc_queue_log *log, uint launch, int *stopped, wc_keeper *kept, \
      __constant const char *file, __constant const char *function, uint line

#define WC_DETAIL_INDEX_OF(T, type)                        \
  WC_DETAIL_OVERLOAD wc_index wc_index_of(T value) {       \
    const wc_index index = {(long)value, type, sizeof(T) == 4}; \
    return index;                                          \
  }
WC_DETAIL_INDEX_OF(int, WC_TYPE_SIGNED)
WC_DETAIL_INDEX_OF(long, WC_TYPE_SIGNED)
WC_DETAIL_INDEX_OF(uint, WC_TYPE_UNSIGNED)
WC_DETAIL_INDEX_OF(ulong, WC_TYPE_UNSIGNED)

// Against an extent that is capped at 2^31, one 32-bit comparison checks an `int`.
WC_WRITER_FUNCTION bool wc_is_within(wc_index index, ulong extent) {
  if (!index.is_narrow || index.type != WC_TYPE_SIGNED) return (ulong)index.wc_value < extent;
  return (uint)index.wc_value < (uint)(extent < 0x80000000UL ? extent : 0x80000000UL);
}

// Where a failed access goes. Only global memory has room to spare, so elsewhere it is the first element.
WC_DETAIL_OVERLOAD __global void* wc_stand_in(__global volatile void* buffer, size_t size, __global wc_queue_log* log) {
  return size <= WC_SPARE_BYTES ? (__global void*)log->spare : (__global void*)buffer;
}
WC_DETAIL_OVERLOAD __global void* wc_stand_in(__global const volatile void* buffer, size_t size, __global wc_queue_log* log) {
  return size <= WC_SPARE_BYTES ? (__global void*)log->zeros : (__global void*)buffer;
}
WC_DETAIL_OVERLOAD __local void* wc_stand_in(__local const volatile void* buffer, size_t size, __global wc_queue_log* log) {
  return (__local void*)buffer;
}
WC_DETAIL_OVERLOAD __constant void* wc_stand_in(__constant const volatile void* buffer, size_t size, __global wc_queue_log* log) {
  return (__constant void*)buffer;
}

WC_WRITER_FUNCTION void wc_add_index(__global wc_record* record, wc_index index, ulong extent) {
  wc_add(record, wc_make_item(WC_ROLE_INDEX, index.type, 0, (wc_bits)index.wc_value));
  wc_add(record, wc_number(WC_ROLE_EXTENT, extent));
}

WC_WRITER_FUNCTION bool wc_buffer_admits(WC_DETAIL_HERE_PARAMETERS, wc_index index, ulong element_size, ulong2 buffer) {
  const ulong extent = buffer.s0 / element_size;
  const bool holds = wc_is_within(index, extent);
  if (kept != 0 && line < WC_KEPT_LINES) {
    const bool was_running = !*stopped;
    *stopped = !(was_running & holds);
    if (was_running) wc_keep_access(kept, line, index, element_size, buffer);
    return holds;
  }
  if (__builtin_expect(holds, 1)) return true;
  if (!*stopped) {
    __global wc_record* record =
        wc_identify(wc_fail(log, WC_KIND_INDEX, file, function, line, launch | buffer.s1 << 32, "", ""));
    wc_add_index(record, index, extent);
    wc_add(record, wc_number(WC_ROLE_BUFFER_BYTES, buffer.s0));
  }
  *stopped = 1;
  return false;
}

// The indices are replaced without a branch, and the flag is set without one, a dimension at a time. The compiler
// can then see that a check which comes again has nothing to report, and can merge the loads of adjacent elements.
WC_WRITER_FUNCTION void wc_check_array(WC_DETAIL_HERE_PARAMETERS, __constant const char* name, uint rank,
                                       wc_index* i, wc_index* j, wc_index* k, ulong first, ulong second, ulong third) {
  const bool has_i = wc_is_within(*i, first);
  const bool has_j = wc_is_within(*j, second);
  const bool has_k = wc_is_within(*k, third);
  const bool reaches_i = !*stopped;
  const bool reaches_j = reaches_i & has_i;
  const bool reaches_k = reaches_j & has_j;
  *stopped = !(reaches_k & has_k);
  if (__builtin_expect((reaches_i & !has_i) | (reaches_j & !has_j) | (reaches_k & !has_k), 0)) {
    if (kept != 0) {
      wc_keep_element(kept, line, name, rank);
      wc_keep_dimension(kept, 0, *i, first);
      if (rank > 1) wc_keep_dimension(kept, 1, *j, second);
      if (rank > 2) wc_keep_dimension(kept, 2, *k, third);
    } else {
      __global wc_record* record = wc_identify(
          wc_fail(log, WC_KIND_INDEX, file, function, line, launch | (wc_bits)WC_NO_ARGUMENT << 32, "", name));
      wc_add_index(record, *i, first);
      if (rank > 1) wc_add_index(record, *j, second);
      if (rank > 2) wc_add_index(record, *k, third);
    }
  }
  i->wc_value = has_i ? i->wc_value : 0;
  j->wc_value = has_j ? j->wc_value : 0;
  k->wc_value = has_k ? k->wc_value : 0;
}
