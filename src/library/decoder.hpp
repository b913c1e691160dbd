// Records become findings here, whichever language wrote them.
#pragma once

#include <span>

#include <warpcheck/detail/record.h>

#include "library/failure.hpp"
#include "library/launches.hpp"

namespace warpcheck::library {

Failure decode_host_record(const wc_record& record);

// A copy of what a device wrote.
struct DeviceLog {
  std::span<const wc_record> records;  // Those that were claimed.
  // The slots of each table, by its number. A table that could not be read is left out.
  std::map<wc_word, std::vector<wc_slot>> tables;
  bool table_was_full = false;
};

// `launches` are those that may have written the log.
Failures decode_log(const DeviceLog& log, std::span<const Launch> launches);

}  // namespace warpcheck::library
