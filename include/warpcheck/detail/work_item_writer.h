// Records a work-item's failure in a wc_queue_log. Written in what C++ and OpenCL C share. It follows
// record_writer.h.
#ifndef WARPCHECK_DETAIL_WORK_ITEM_WRITER_H
#define WARPCHECK_DETAIL_WORK_ITEM_WRITER_H

// The caller fills this in. Compilers for CPUs inline every function that asks for an id, and a copy of the
// writer for each check would make builds several times slower.
struct wc_work_item {
  wc_position position;
  wc_word dimensions;
  wc_bits global_id[3];
  wc_bits global_size[3];
  wc_bits work_offset[3];
};

WC_WRITER_FUNCTION wc_item wc_make_item(unsigned char role, unsigned char type, unsigned short size,
                                        wc_bits bits) {
  const wc_item item = {type, role, size, bits};
  return item;
}

WC_WRITER_FUNCTION void wc_write_work_item(WC_WRITER_GLOBAL wc_record* record,
                                           const struct wc_work_item* who) {
  record->position = who->position;
  WC_WRITER_ROLLED for (wc_word dimension = 0; dimension < who->dimensions; ++dimension) {
    const wc_item items[] = {
        wc_make_item(WC_ROLE_GLOBAL_ID, WC_TYPE_UNSIGNED, 0, who->global_id[dimension]),
        wc_make_item(WC_ROLE_GLOBAL_SIZE, WC_TYPE_UNSIGNED, 0, who->global_size[dimension]),
        wc_make_item(WC_ROLE_WORK_OFFSET, WC_TYPE_UNSIGNED, 0, who->work_offset[dimension])};
    wc_write_items_at(record, record->payload_size, items, 3);
  }
}

// Nobody waits for the record, as a CUDA thread does: the log is only read once the kernel has ended.
WC_WRITER_FUNCTION void wc_record_work_item(WC_WRITER_GLOBAL wc_queue_log* log,
                                            const struct wc_work_item* who, wc_word kind, wc_word line,
                                            const wc_item* items, wc_word item_count) {
  struct wc_failure failure;
  failure.slots = log->slots;
  failure.log = &log->header;
  failure.records = log->records;
  failure.slot_count = WC_QUEUE_SITES;
  failure.record_count = WC_QUEUE_SITES;
  failure.table = 0;
  failure.kind = kind;
  failure.line = line;
  failure.items = items;
  failure.item_count = item_count;
  if (!wc_count_failure(&failure)) return;
  if (wc_open_record(&failure)) {
    WC_WRITER_GLOBAL wc_record* record = failure.records + (failure.number - 1);
    wc_write_work_item(record, who);
    wc_write_items_at(record, record->payload_size, failure.items, failure.item_count);
  }
  wc_publish_record(&failure);
}

#endif
