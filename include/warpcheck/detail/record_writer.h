// Counts a failure and publishes its record with loads, stores and 32-bit atomics. Written in what C++ and
// OpenCL C share. It follows payload_writer.h, and the including file also supplies:
//
//   wc_atomic_add, _max, _compare_swap    on a wc_word, returning the old value
//   wc_fence()                            makes stores visible to the host
#ifndef WARPCHECK_DETAIL_RECORD_WRITER_H
#define WARPCHECK_DETAIL_RECORD_WRITER_H

// One failure and where it goes. A kernel needs as many registers as its hungriest path, even one never
// taken, so this stays in private memory and is volatile: each field is loaded where it is used.
struct wc_failure {
  WC_WRITER_GLOBAL wc_slot* slots;  // slot_count, and one for the sites that find none.
  WC_WRITER_GLOBAL wc_log_header* log;
  WC_WRITER_GLOBAL wc_record* records;
  wc_word slot_count;  // A power of two.
  wc_word record_count;
  wc_word table;

  wc_word kind;
  wc_word line;
  const wc_item* items;
  wc_word item_count;

  wc_word slot;    // These three are the writer's.
  wc_word count;   // The low word of the site's count, this failure included.
  wc_word number;  // Of the record that this thread writes.
};

WC_WRITER_FUNCTION wc_word wc_load(WC_WRITER_GLOBAL wc_word* word) {
  return *(volatile WC_WRITER_GLOBAL wc_word*)word;
}

WC_WRITER_FUNCTION wc_bits wc_site_key(wc_word line, const wc_item* items, wc_word item_count) {
  wc_bits key = line * 0x9E3779B97F4A7C15UL;
  WC_WRITER_ROLLED for (wc_word at = 0; at < item_count; ++at) {
    if (items[at].role == WC_ROLE_NONE || items[at].role >= WC_ROLE_FUNCTION) continue;
    key = (key ^ items[at].bits) * 0xD6E8FEB86659FD93UL;
    key ^= key >> 32;
  }
  return key;
}

// Whether the word holds `value`, which it takes if it is free.
WC_WRITER_FUNCTION bool wc_holds_or_takes(WC_WRITER_GLOBAL wc_word* word, wc_word value) {
  wc_word held = wc_load(word);
  if (held == 0) held = wc_atomic_compare_swap(word, 0, value);
  return held == 0 || held == value;
}

// Two sites may each set half of a slot's key. The slot then goes to the one that matches both halves.
WC_WRITER_FUNCTION wc_word wc_find_slot(const volatile struct wc_failure* failure) {
  const wc_bits key = wc_site_key(failure->line, failure->items, failure->item_count);
  WC_WRITER_ROLLED for (wc_word tries = 0; tries < failure->slot_count; ++tries) {
    const wc_word at = (((wc_word)key >> 8) + tries) & (failure->slot_count - 1);
    WC_WRITER_GLOBAL wc_word* halves = failure->slots[at].key;
    if (wc_holds_or_takes(halves, (wc_word)key | 1) &&
        wc_holds_or_takes(halves + 1, (wc_word)(key >> 32) | 1)) {
      return at;
    }
  }
  return failure->slot_count;
}

// Returns whether this is the site's first failure.
WC_WRITER_FUNCTION bool wc_count_failure(volatile struct wc_failure* failure) {
  failure->slot = wc_find_slot(failure);
  WC_WRITER_GLOBAL wc_slot* slot = failure->slots + failure->slot;
  failure->count = wc_atomic_add(slot->count, 1) + 1;
  if (failure->count == 0) wc_atomic_add(slot->count + 1, 1);
  return failure->count == 1 && wc_load(&slot->record) == 0;
}

// Returns whether the log had room.
WC_WRITER_FUNCTION bool wc_open_record(volatile struct wc_failure* failure) {
  if (failure->slot == failure->slot_count) {
    wc_atomic_max(&failure->log->table_full, 1);
    failure->number = failure->record_count + 1;
  } else {
    failure->number = wc_atomic_add(&failure->log->claimed, 1) + 1;
  }
  if (failure->number > failure->record_count) return false;
  WC_WRITER_GLOBAL wc_record* record = failure->records + (failure->number - 1);
  record->table = failure->table;
  record->slot = failure->slot;
  record->kind = failure->kind;
  record->line = failure->line;
  return true;
}

WC_WRITER_FUNCTION void wc_publish_record(const volatile struct wc_failure* failure) {
  wc_fence();
  if (failure->number <= failure->record_count)
    wc_atomic_max(&failure->records[failure->number - 1].complete, 1);
  wc_fence();
  wc_atomic_max(&failure->slots[failure->slot].record, failure->number);
}

#endif
