#include "loader/refusal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "loader/host_stack.hpp"
#include "report/journal.hpp"
#include "report/text.hpp"

namespace warpcheck::loader {
namespace {

struct SurvivedRefusal {};
thread_local bool throws_refusals = false;

}  // namespace

void record(report::Finding finding) {
  try {
    if (report::JournalWriter* journal = report::JournalWriter::of_this_process()) {
      journal->record(finding);
      return;
    }
  } catch (const std::system_error& error) {
    finding.notes.emplace_back(error.what());
  }
  std::fputs(report::render_text(finding).c_str(), stderr);
}

void record_here(report::Finding finding) {
  finding.stack = symbolize(capture_stack());
  report::fold_library_frames(finding.stack);
  // Frames without lines that lead up to the program's own are a library's insides.
  const auto first_line =
      std::ranges::find_if(finding.stack, [](const report::Frame& frame) { return frame.line != 0; });
  if (first_line != finding.stack.end()) finding.stack.erase(finding.stack.begin(), first_line);
  record(std::move(finding));
}

void refuse(std::string message, std::string help) {
  record_here({.kind = report::Kind::unsupported, .message = std::move(message), .help = std::move(help)});
  exit_unchecked();
}

bool can_survive_refusal() {
  const report::JournalWriter* journal = report::JournalWriter::of_this_process();
  return journal != nullptr && journal->is_holding();
}

bool attempt_or_refuse(const std::function<void()>& job) try {
  throws_refusals = can_survive_refusal();
  job();
  throws_refusals = false;
  return true;
} catch (const SurvivedRefusal&) {
  throws_refusals = false;
  return false;
} catch (...) {
  throws_refusals = false;
  throw;
}

void exit_unchecked() {
  if (throws_refusals) throw SurvivedRefusal();
  std::fflush(nullptr);
  _exit(report::kUncheckedStatus);
}

}  // namespace warpcheck::loader
