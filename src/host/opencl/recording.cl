// The path that a failure takes, out of line.
#define WC_DETAIL_OUT_OF_LINE static __attribute__((noinline, unused))

// Intel's compiler for CPUs, which has this extension, would take seconds to vectorise the writer.
#ifdef cl_intel_vec_len_hint
#define WC_DETAIL_WRITER WC_DETAIL_OUT_OF_LINE __attribute__((optnone))
#else
#define WC_DETAIL_WRITER WC_DETAIL_OUT_OF_LINE
#endif

WC_DETAIL_OUT_OF_LINE void wc_identify(struct wc_work_item* who) {
  who->dimensions = get_work_dim();
  WC_WRITER_ROLLED for (wc_word dimension = 0; dimension < 3; ++dimension) {
    who->global_id[dimension] = get_global_id(dimension);
    who->global_size[dimension] = get_global_size(dimension);
    who->work_offset[dimension] = get_global_offset(dimension);
    who->position.block[dimension] = (wc_word)get_group_id(dimension);
    who->position.thread[dimension] = (wc_word)get_local_id(dimension);
    who->position.grid_size[dimension] = (wc_word)get_num_groups(dimension);
    who->position.block_size[dimension] = (wc_word)get_local_size(dimension);
  }
}

WC_DETAIL_WRITER void wc_record_for(__global wc_queue_log* log, const struct wc_work_item* who, wc_word kind,
                                    wc_word line, const wc_item* items, wc_word item_count) {
  wc_record_work_item(log, who, kind, line, items, item_count);
}

WC_WRITER_FUNCTION void wc_record_check(__global wc_queue_log* log, wc_word kind, wc_word line,
                                        const wc_item* items, wc_word item_count) {
  struct wc_work_item who;
  wc_identify(&who);
  wc_record_for(log, &who, kind, line, items, item_count);
}
