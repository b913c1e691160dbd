#include "library/queue_log.hpp"

#include <algorithm>

#include "library/decoder.hpp"
#include "library/delivery.hpp"

namespace warpcheck::library {
namespace {

wc_log_header header_of(const ReadBytes& read) {
  wc_log_header header{};
  read(offsetof(wc_queue_log, header), sizeof header, &header);
  return header;
}

}  // namespace

// The table is only full once records have been claimed.
bool has_failures(const ReadBytes& read) { return header_of(read).claimed != 0; }

Failures read_queue_log(const ReadBytes& read) {
  const wc_log_header header = header_of(read);
  if (header.claimed == 0) return {};
  std::vector<wc_slot> slots(WC_QUEUE_SITES + 1);
  read(offsetof(wc_queue_log, slots), sizeof(wc_queue_log::slots), slots.data());
  std::vector<wc_record> records(std::min<wc_word>(header.claimed, WC_QUEUE_SITES));
  read(offsetof(wc_queue_log, records), records.size() * sizeof(wc_record), records.data());
  return decode_log({.records = records,
                     .tables = {{0, std::move(slots)}},
                     .table_was_full = header.table_full != 0 || header.claimed > WC_QUEUE_SITES},
                    {});
}

void refuse_traps(const char* language, const detail::source_place& place) {
  if (!failures_trap()) return;
  throw error({publish({{.kind = report::Kind::unsupported,
                         .message = std::string("a failed check cannot trap in ") + language,
                         .stack = {frame_of(place)},
                         .help = "run without WARPCHECK_TRAP and wc::set_trap_on_failure"}})});
}

}  // namespace warpcheck::library
