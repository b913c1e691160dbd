// The path that a failure takes, out of line. Only scalars are passed to it: PoCL keeps each array of a kernel
// once for every work-item of a group, on one stack, which an array for each check would overflow.
#define WC_DETAIL_OUT_OF_LINE static __attribute__((noinline, unused))

// Intel's compiler for CPUs, which has this extension, would take seconds to vectorise the writer.
#ifdef cl_intel_vec_len_hint
#define WC_DETAIL_WRITER WC_DETAIL_OUT_OF_LINE __attribute__((optnone))
#else
#define WC_DETAIL_WRITER WC_DETAIL_OUT_OF_LINE
#endif

// The record is null at all but a site's first failure.
WC_DETAIL_WRITER void wc_append(__global wc_record* record, uint type, uint role, uint size, wc_bits bits) {
  const wc_item item = wc_make_item(role, type, size, bits);
  if (record != 0) wc_write_items_at(record, record->payload_size, &item, 1);
}

WC_WRITER_FUNCTION void wc_add(__global wc_record* record, wc_item item) {
  wc_append(record, item.type, item.role, item.size, item.bits);
}

WC_WRITER_FUNCTION __global wc_record* wc_record_items(__global wc_queue_log* log, uint kind, uint line,
                                                       const wc_item* items, uint count) {
  __global wc_record* record = wc_claim_record(log, kind, line, items, count);
  if (record != 0) wc_write_items(record, items, count);
  return record;
}

// `origin` is a view_origin's tag: the launch, and above it the argument's place. `text` is a condition or a label.
WC_DETAIL_WRITER __global wc_record* wc_fail(__global wc_queue_log* log, uint kind, __constant const char* file,
                                             __constant const char* function, uint line, wc_bits origin,
                                             __constant const char* category, __constant const char* text) {
  const wc_item items[] = {wc_text(WC_ROLE_FILE, file), wc_text(WC_ROLE_FUNCTION, function),
                           wc_number(WC_ROLE_ORIGIN, origin), wc_text(WC_ROLE_CATEGORY, category),
                           wc_text(kind == WC_KIND_INDEX ? WC_ROLE_LABEL : WC_ROLE_EXPRESSION, text)};
  return wc_record_items(log, kind, line, items, sizeof items / sizeof(wc_item));
}

WC_WRITER_FUNCTION void wc_write_position(__global wc_record* record) {
  WC_WRITER_ROLLED for (wc_word dimension = 0; dimension < 3; ++dimension) {
    record->position.block[dimension] = (wc_word)get_group_id(dimension);
    record->position.thread[dimension] = (wc_word)get_local_id(dimension);
    record->position.grid_size[dimension] = (wc_word)get_num_groups(dimension);
    record->position.block_size[dimension] = (wc_word)get_local_size(dimension);
  }
}

// Apart from the writer, because compilers for CPUs inline every function that asks for an id.
WC_DETAIL_OUT_OF_LINE __global wc_record* wc_identify(__global wc_record* record) {
  if (record == 0) return 0;
  wc_write_position(record);
  WC_WRITER_ROLLED for (wc_word dimension = 0; dimension < get_work_dim(); ++dimension) {
    wc_add(record, wc_number(WC_ROLE_GLOBAL_ID, get_global_id(dimension)));
    wc_add(record, wc_number(WC_ROLE_GLOBAL_SIZE, get_global_size(dimension)));
    wc_add(record, wc_number(WC_ROLE_WORK_OFFSET, get_global_offset(dimension)));
  }
  return record;
}
