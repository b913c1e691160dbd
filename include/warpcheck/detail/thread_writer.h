// Records a CUDA thread's failure, in a log that the host may read at any time. It follows record_writer.h,
// and the including file also supplies:
//
//   wc_locate_thread(position)            fills in a wc_position
//   wc_pause()                            lets other threads run
#ifndef WARPCHECK_DETAIL_THREAD_WRITER_H
#define WARPCHECK_DETAIL_THREAD_WRITER_H

enum { WC_MOST_PAUSES = 20000 };

// Waits for the site's record, since what this thread does next may kill the kernel, and copies the count
// there. The wait has a limit, so that it ends on a device whose threads run in lockstep.
WC_WRITER_FUNCTION void wc_settle(const volatile struct wc_failure* failure) {
  WC_WRITER_GLOBAL wc_word* published = &failure->slots[failure->slot].record;
  wc_word number = wc_load(published);
  WC_WRITER_ROLLED for (wc_word pauses = 0; number == 0 && pauses < WC_MOST_PAUSES; ++pauses) {
    wc_pause();
    number = wc_load(published);
  }
  // The log is across a bus, too slow for every one of a billion failures.
  const wc_word count = failure->count;
  const bool is_mirrored = count <= WC_MIRRORED_COUNT || (count & (count - 1)) == 0;
  if (is_mirrored && number != 0 && number <= failure->record_count) {
    wc_atomic_max(&failure->records[number - 1].count, count);
    wc_fence();
  }
}

WC_WRITER_FUNCTION void wc_record_failure(volatile struct wc_failure* failure) {
  if (wc_count_failure(failure)) {
    if (wc_open_record(failure)) {
      wc_locate_thread(&failure->records[failure->number - 1].position);
      wc_write_items(failure->records + (failure->number - 1), failure->items, failure->item_count);
    }
    wc_publish_record(failure);
  }
  wc_settle(failure);
}

#endif
