// Copies a failure's items into a record. Written in what C++ and OpenCL C share; host checks use it too.
// The including file supplies the language:
//
//   WC_WRITER_FUNCTION                    what precedes a function
//   WC_WRITER_GLOBAL, WC_WRITER_TEXT      the address spaces of the log and of strings
//   WC_WRITER_ROLLED                      keeps a loop small: these functions share the kernel's registers
#ifndef WARPCHECK_DETAIL_PAYLOAD_WRITER_H
#define WARPCHECK_DETAIL_PAYLOAD_WRITER_H

// Returns the text's length. One that is too long ends in "...".
WC_WRITER_FUNCTION wc_word wc_write_text(WC_WRITER_GLOBAL wc_word* words, wc_word room, wc_item item) {
  WC_WRITER_TEXT const char* text = (WC_WRITER_TEXT const char*)item.bits;
  wc_word length = 0;
  WC_WRITER_ROLLED while (length < item.size && length <= room && text[length] != 0) { ++length; }
  const wc_word kept = length > room ? room - 3 : length;
  if (length > room) length = room;
  wc_word word = 0;
  WC_WRITER_ROLLED for (wc_word at = 0; at < length; ++at) {
    word |= (wc_word)(unsigned char)(at < kept ? text[at] : '.') << (at % 4 * 8);
    if (at % 4 == 3 || at + 1 == length) {
      words[at / 4] = word;
      word = 0;
    }
  }
  return length;
}

// Fills in a record's payload after the words that are used, and its payload_size and truncated.
WC_WRITER_FUNCTION void wc_write_items_at(WC_WRITER_GLOBAL wc_record* record, wc_word used,
                                          const wc_item* items, wc_word item_count) {
  wc_word written = 0;
  WC_WRITER_ROLLED for (; written < item_count && used + 3 <= WC_PAYLOAD_WORDS; ++written) {
    const wc_item item = items[written];
    WC_WRITER_GLOBAL wc_word* words = record->payload + used;
    wc_word size = item.size;
    if (item.type == WC_TYPE_TEXT) {
      const wc_word room = (WC_PAYLOAD_WORDS - used - 1) * 4;
      size = wc_write_text(words + 1, room < WC_LONGEST_TEXT ? room : (wc_word)WC_LONGEST_TEXT, item);
      used += 1 + (size + 3) / 4;
    } else {
      words[1] = (wc_word)item.bits;
      words[2] = (wc_word)(item.bits >> 32);
      used += 3;
    }
    words[0] = item.type | (wc_word)item.role << 8 | size << 16;
  }
  record->payload_size = used;
  record->truncated = written < item_count;
}

WC_WRITER_FUNCTION void wc_write_items(WC_WRITER_GLOBAL wc_record* record, const wc_item* items,
                                       wc_word item_count) {
  wc_write_items_at(record, 0, items, item_count);
}

#endif
