// A work-item reports one bad index at most, so it can keep that one and report it as it leaves the kernel.
// Loops then hold no calls, which lets a GPU's compiler unroll them, and the writer shares no registers with them.

// An integer of any type, as it was written. Its type is known once this is inlined.
typedef struct {
  long wc_value;  // Macros name this one, where the user may have defined `value`.
  unsigned char type;
  bool is_narrow;
} wc_index;

enum { WC_NO_ARGUMENT = 0x7FFFFF, WC_KEPT_LINES = 1 << 18 };

// A site's bits, so that noting an access costs two moves. The line and the argument's place follow.
enum { WC_SITE_WIDE = 1, WC_SITE_SIGNED = 2, WC_SITE_OF_ARRAY = 1, WC_SITE_LINE_SHIFT = 2, WC_SITE_PLACE_SHIFT = 20 };

typedef struct {
  // The last access to a buffer before the work-item stopped. Whether it was the cause is worked out at the exit.
  uint site;
  uint narrow;
  long wide;
  ulong element_size;
  // An array's bad element, if the site is WC_SITE_OF_ARRAY.
  uint line;
  uint rank;
  __constant const char* name;
  wc_index indices[3];
  ulong extents[3];
} wc_keeper;

// Null in helpers, and in kernels that the host could not give a single exit. Those report at once.
#define wc_kept wc_keeper_of(wc_keeper_here)
enum { wc_keeper_here };
WC_DETAIL_OVERLOAD wc_keeper* wc_keeper_of(int none) { return 0; }
WC_DETAIL_OVERLOAD wc_keeper* wc_keeper_of(__private wc_keeper* keeper) { return keeper; }

#define WC_DETAIL_ENTER wc_keeper wc_keeper_here[1]; wc_keep_nothing(wc_keeper_here);
// The jump keeps the label in use in a kernel that has no `return`.
#define WC_DETAIL_EXIT(...)                                                        \
  goto wc_exit;                                                                    \
  wc_exit:                                                                         \
  if (WC_DETAIL_ENABLED && wc_stopped)                                             \
    wc_report_kept(wc_log, wc_launch, __FILE__, __func__, wc_keeper_here,          \
                   0 WC_DETAIL_EACH(WC_DETAIL_BYTES_IF_KEPT, __VA_ARGS__));
#define WC_DETAIL_BYTES_IF_KEPT(buffer) | wc_bytes_if_kept(wc_keeper_here, wc_buffer_##buffer)

WC_DETAIL_OVERLOAD ulong wc_bytes_if_kept(const wc_keeper* kept, int no_buffer) { return 0; }
WC_DETAIL_OVERLOAD ulong wc_bytes_if_kept(const wc_keeper* kept, ulong2 buffer) {
  return kept->site >> WC_SITE_PLACE_SHIFT == (uint)buffer.s1 ? buffer.s0 : 0;
}

// The other fields stay undefined, so that one which is only ever given one value needs no register.
WC_WRITER_FUNCTION void wc_keep_nothing(wc_keeper* kept) { kept->site = 0; }

WC_WRITER_FUNCTION void wc_keep_access(wc_keeper* kept, uint line, wc_index index, ulong element_size, ulong2 buffer) {
  kept->site = (uint)buffer.s1 << WC_SITE_PLACE_SHIFT | line << WC_SITE_LINE_SHIFT |
               (index.type == WC_TYPE_SIGNED ? WC_SITE_SIGNED : 0) | (index.is_narrow ? 0 : WC_SITE_WIDE);
  kept->element_size = element_size;
  if (index.is_narrow) {
    kept->narrow = (uint)index.wc_value;
  } else {
    kept->wide = index.wc_value;
  }
}

WC_WRITER_FUNCTION void wc_keep_element(wc_keeper* kept, uint line, __constant const char* name, uint rank) {
  kept->site = WC_SITE_OF_ARRAY;
  kept->line = line;
  kept->name = name;
  kept->rank = rank;
}

WC_WRITER_FUNCTION void wc_keep_dimension(wc_keeper* kept, uint dimension, wc_index index, ulong extent) {
  kept->indices[dimension].wc_value = index.wc_value;
  kept->indices[dimension].type = index.type;
  kept->extents[dimension] = extent;
}

WC_WRITER_FUNCTION wc_item* wc_list_index(wc_item* next, unsigned char type, long index, ulong extent) {
  *next++ = wc_make_item(WC_ROLE_INDEX, type, 0, (wc_bits)index);
  *next++ = wc_number(WC_ROLE_EXTENT, extent);
  return next;
}

WC_DETAIL_WRITER __global wc_record* wc_record_index(__global wc_queue_log* log, uint line, const wc_item* items,
                                                     uint count) {
  return wc_record_items(log, WC_KIND_INDEX, line, items, count);
}

// Makes one call, because NVIDIA's assembler gives each function that a kernel calls registers of its own.
WC_WRITER_FUNCTION void wc_report_kept(__global wc_queue_log* log, uint launch, __constant const char* file,
                                       __constant const char* function, const wc_keeper* kept, ulong bytes) {
  const uint site = kept->site;
  if (site == 0) return;
  const bool is_of_array = site == WC_SITE_OF_ARRAY;
  wc_item items[4 + 2 * 3 + 3 * 3];
  wc_item* next = items;
  *next++ = wc_text(WC_ROLE_FILE, file);
  *next++ = wc_text(WC_ROLE_FUNCTION, function);
  *next++ = wc_number(WC_ROLE_ORIGIN, launch | (wc_bits)(is_of_array ? WC_NO_ARGUMENT : site >> WC_SITE_PLACE_SHIFT) << 32);
  if (is_of_array) {
    *next++ = wc_text(WC_ROLE_LABEL, kept->name);
    next = wc_list_index(next, kept->indices[0].type, kept->indices[0].wc_value, kept->extents[0]);
    if (kept->rank > 1) next = wc_list_index(next, kept->indices[1].type, kept->indices[1].wc_value, kept->extents[1]);
    if (kept->rank > 2) next = wc_list_index(next, kept->indices[2].type, kept->indices[2].wc_value, kept->extents[2]);
  } else {
    const bool is_signed = (site & WC_SITE_SIGNED) != 0;
    const long index = site & WC_SITE_WIDE ? kept->wide : is_signed ? (long)(int)kept->narrow : (long)kept->narrow;
    const ulong extent = bytes / kept->element_size;
    if ((ulong)index < extent) return;
    next = wc_list_index(next, is_signed ? WC_TYPE_SIGNED : WC_TYPE_UNSIGNED, index, extent);
    *next++ = wc_number(WC_ROLE_BUFFER_BYTES, bytes);
  }
  WC_WRITER_ROLLED for (uint dimension = 0; dimension < get_work_dim(); ++dimension) {
    *next++ = wc_number(WC_ROLE_GLOBAL_ID, get_global_id(dimension));
    *next++ = wc_number(WC_ROLE_GLOBAL_SIZE, get_global_size(dimension));
    *next++ = wc_number(WC_ROLE_WORK_OFFSET, get_global_offset(dimension));
  }
  const uint line = is_of_array ? kept->line : (site >> WC_SITE_LINE_SHIFT) % WC_KEPT_LINES;
  __global wc_record* record = wc_record_index(log, line, items, (uint)(next - items));
  if (record != 0) wc_write_position(record);
}
