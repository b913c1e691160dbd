// Records a work-item's failure in a wc_queue_log. Written in what C++ and OpenCL C share. It follows
// record_writer.h.
#ifndef WARPCHECK_DETAIL_WORK_ITEM_WRITER_H
#define WARPCHECK_DETAIL_WORK_ITEM_WRITER_H

WC_WRITER_FUNCTION wc_item wc_make_item(unsigned char role, unsigned char type, unsigned short size,
                                        wc_bits bits) {
  const wc_item item = {type, role, size, bits};
  return item;
}

// Counts a failure. At a site's first, returns an empty record to fill in. That can wait, because the log is
// only read once the kernel has ended.
WC_WRITER_FUNCTION WC_WRITER_GLOBAL wc_record* wc_claim_record(WC_WRITER_GLOBAL wc_queue_log* log,
                                                               wc_word kind, wc_word line,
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
  if (!wc_count_failure(&failure)) return 0;
  const bool has_room = wc_open_record(&failure);
  wc_publish_record(&failure);
  return has_room ? failure.records + (failure.number - 1) : 0;
}

#endif
