// Checks that fail in host code. They go through a record too, so that both sides print alike.
#include <warpcheck/detail/failure.hpp>

#include "library/decoder.hpp"
#include "library/delivery.hpp"

namespace warpcheck::detail {
namespace {

#define WC_WRITER_FUNCTION inline
#define WC_WRITER_GLOBAL
#define WC_WRITER_TEXT
#define WC_WRITER_ROLLED
#include <warpcheck/detail/payload_writer.h>

library::Failure failure_of(wc_word kind, wc_word line, const wc_item* items, wc_word item_count) {
  wc_record record{.kind = kind, .line = line};
  wc_write_items(&record, items, item_count);
  return library::decode_host_record(record);
}

}  // namespace

void record_on_host(wc_word kind, wc_word line, const wc_item* items, wc_word item_count) {
  library::fail_on_host(failure_of(kind, line, items, item_count));
}

void stop_on_host(wc_word kind, wc_word line, const wc_item* items, wc_word item_count) {
  library::stop_on_host(failure_of(kind, line, items, item_count));
}

}  // namespace warpcheck::detail
