// What the adapters for test frameworks stand on. Knows no framework and no device language.
#pragma once

#include <optional>

#include <warpcheck/findings.hpp>

namespace warpcheck::detail {

struct test_outcome {
  std::vector<finding> findings;
  std::optional<finding> skip;  // Its message is the reason.
  bool context_is_lost = false;
};

// What the library asks of the framework that is running. Any may be empty.
struct test_hooks {
  // Fails the running test. It takes the place of throwing or logging, unless the user has set a handler.
  std::function<void(const finding&)> report;
  // Skips the running test and throws.
  void (*leave_without_device)(const char* reason, const char* file, int line) = nullptr;
  // Runs the action, and takes the failures and the skip that the framework's own macros would report.
  void (*intercept)(const std::function<void()>& action, test_outcome& outcome) = nullptr;
  // Makes a skip that was intercepted count.
  void (*skip)(const finding& reason) = nullptr;
  // The program's argument that selects the running test.
  std::string (*filter)() = nullptr;
  bool takes_all = false;  // `report` gets every finding, instead of those that are to be shown.
};

WC_DETAIL_EXPORT test_hooks exchange_test_hooks(test_hooks hooks);

// Waits for every device, and takes what the library and the CPU device have found since the last call.
WC_DETAIL_EXPORT test_outcome take_test_outcome();

// The findings to show: those with a category are cut to the detail limit, and their table comes last.
WC_DETAIL_EXPORT std::vector<finding> condensed(const std::vector<finding>& findings);

// A framework that prints findings on standard output says so, and then names each. The command leaves those
// out.
WC_DETAIL_EXPORT void announce_printing();
WC_DETAIL_EXPORT void note_printed(const finding& found);

// WARPCHECK_REQUIRE_DEVICE=1
WC_DETAIL_EXPORT bool device_is_required();
WC_DETAIL_EXPORT std::string explain_missing_device(const char* reason);

// A copy of the text that lives as long as the process.
WC_DETAIL_EXPORT const char* kept_text(const std::string& text);

// One result of a test that ran in a process of its own. `type` is the framework's.
struct test_part {
  int type = 0;
  std::string file;
  int line = 0;
  std::string message;
};

struct child_run {
  std::vector<test_part> parts;
  std::string abnormal_end;  // Empty if it exited with 0.
};

// Starts this program again in `folder`, with more arguments and without some environment variables.
WC_DETAIL_EXPORT child_run run_in_child(const std::string& folder, const std::vector<std::string>& arguments,
                                        const std::vector<std::string>& unset);
WC_DETAIL_EXPORT bool is_test_child();
WC_DETAIL_EXPORT void send_to_parent(const test_part& part);

// While it lives, findings go to `Report`. At its end, so do those that nobody has collected.
template <void (*Report)(const finding&)>
class test_scope {
 public:
  test_scope() : outer_(exchange_test_hooks({Report})) {}
  test_scope(const test_scope&) = delete;
  test_scope& operator=(const test_scope&) = delete;
  // A framework that is told to stop at the first failure throws.
  ~test_scope() noexcept(false) {
    exchange_test_hooks(std::move(outer_));
    try {
      for (const finding& each : condensed(take_test_outcome().findings)) Report(each);
    } catch (...) {
      if (std::uncaught_exceptions() == 0) throw;
    }
  }

 private:
  test_hooks outer_;
};

}  // namespace warpcheck::detail
