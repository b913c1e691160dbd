// What a test framework's adapter learns from the library.
#include "library/testing.hpp"

#include <cerrno>
#include <mutex>
#include <set>

#include "library/delivery.hpp"
#include "report/journal_tail.hpp"
#include "report/printed_by_tests.hpp"

namespace warpcheck {
namespace {

// Made when the library is loaded, so before any code that uses it can launch a kernel. Never destroyed.
report::JournalTail* const journal_tail = []() -> report::JournalTail* {
  const char* folder = report::journal_folder();
  return folder == nullptr ? nullptr : new report::JournalTail(folder);
}();

std::mutex mutex;

}  // namespace

std::string library::shell_word(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`*?[](){}<>|&;#~!") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

std::string library::command_for_this_test(bool under_warpcheck) {
  std::string command = (under_warpcheck ? "warpcheck " : "") + shell_word(program_invocation_name);
  const auto filter = current_test_hooks().filter;
  if (const std::string argument = filter == nullptr ? "" : filter(); !argument.empty()) {
    command += ' ' + shell_word(argument);
  }
  return command;
}

detail::test_outcome detail::take_test_outcome() {
  test_outcome outcome = library::take_outcome();
  if (journal_tail == nullptr) return outcome;
  std::vector<finding> of_device;
  const std::scoped_lock lock(mutex);
  for (report::Finding& found : journal_tail->take()) {
    if (found.severity == report::Severity::error && !library::is_from_library(found)) {
      of_device.push_back(library::publish({std::move(found)}));
    }
  }
  // They go first, as the likelier cause of the others.
  outcome.findings.insert(outcome.findings.begin(), of_device.begin(), of_device.end());
  return outcome;
}

void detail::announce_printing() { report::announce_printing_tests(); }

void detail::note_printed(const finding& found) {
  report::note_printed_by_test(found.kind, found.message, {found.file, found.line});
}

bool detail::device_is_required() { return library::choice_in("WARPCHECK_REQUIRE_DEVICE", {"0", "1"}) == 1; }

std::string detail::explain_missing_device(const char* reason) {
  return std::string("there is no device (") + reason + ')' +
         (device_is_required() ? ", and WARPCHECK_REQUIRE_DEVICE is set" : "") +
         ". This runs the test without one:\n  " + library::command_for_this_test(true) + '\n';
}

const char* detail::kept_text(const std::string& text) {
  static auto& texts = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return texts.insert(text).first->c_str();
}

}  // namespace warpcheck
