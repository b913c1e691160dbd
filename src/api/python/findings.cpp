// The part of the C interface that concerns findings. python/warpcheck/_device.py is its only caller.
#include <nlohmann/json.hpp>

#include "device/scopes.hpp"
#include "loader/refusal.hpp"
#include "report/cache.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

#pragma GCC visibility push(default)
extern "C" {

const char* warpcheck_cache_folder() { return warpcheck::report::cache_folder().c_str(); }

void warpcheck_fold_frames_under(const char* folder) { warpcheck::report::fold_frames_under(folder); }

// It returns only within a scope, whose owner then ends what was refused.
void warpcheck_refuse(const char* message, const char* remedy, bool ends_process) {
  using namespace warpcheck;
  if (ends_process || !loader::can_survive_refusal()) loader::refuse(message, remedy);
  loader::record_here({.kind = report::Kind::unsupported, .message = message, .help = remedy});
}

void warpcheck_begin_scope() { warpcheck::device::begin_scope(); }

void warpcheck_end_scope() { warpcheck::report::JournalWriter::of_this_process()->hold(-1); }

void warpcheck_recover() { warpcheck::device::recover(); }

// A JSON array of what has been held back since the last call. It lasts until this thread's next call.
const char* warpcheck_take_findings() {
  using namespace warpcheck;
  static thread_local std::string text;
  auto records = nlohmann::ordered_json::array();
  for (const auto& [ticket, finding] : device::take_findings())
    records.push_back({{"ticket", ticket}, {"finding", finding}, {"text", report::render_text(finding)}});
  text = report::serialize(records, -1);
  return text.c_str();
}

void warpcheck_settle(uint64_t ticket, bool stands, const char* test) {
  warpcheck::report::JournalWriter::of_this_process()->settle(ticket, stands, test);
}
}
#pragma GCC visibility pop
