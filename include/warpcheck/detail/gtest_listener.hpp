// Makes findings GoogleTest failures of the test that caused them. Knows no device language.
#pragma once

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <warpcheck/detail/testing.hpp>

namespace warpcheck::detail::gtest {

using part = ::testing::TestPartResult;
using interceptor = ::testing::ScopedFakeTestPartResultReporter;

inline void add_part(part::Type type, const std::string& file, int line, const std::string& message) {
  GTEST_MESSAGE_AT_(file.empty() ? nullptr : file.c_str(), file.empty() ? -1 : line, message.c_str(), type);
}

inline void report(const finding& found) {
  if (::testing::UnitTest::GetInstance()->listeners().default_result_printer() != nullptr || is_test_child())
    note_printed(found);
  add_part(found.is_fatal ? part::kFatalFailure : part::kNonFatalFailure, found.file, found.line,
           found.report);
}

inline void skip(const finding& reason) { add_part(part::kSkip, reason.file, reason.line, reason.message); }

inline std::string filter() {
  const ::testing::TestInfo* test = ::testing::UnitTest::GetInstance()->current_test_info();
  return test == nullptr ? "" : std::string("--gtest_filter=") + test->test_suite_name() + '.' + test->name();
}

inline void note_missing_device(const char* reason, const char* file, int line) {
  add_part(device_is_required() ? part::kFatalFailure : part::kSkip, file, line,
           explain_missing_device(reason));
}

// Set by a suite's set-up that found no device. Older versions of GoogleTest would go on to run its tests.
inline const char* suite_lacks_device = nullptr;

// GoogleTest takes this exception to mean that the result has been reported. It is the one way out of a
// fixture's constructor.
inline void leave_without_device(const char* reason, const char* file, int line) {
  note_missing_device(reason, file, line);
  if (::testing::UnitTest::GetInstance()->current_test_info() == nullptr) suite_lacks_device = reason;
  throw ::testing::AssertionException(part(part::kSkip, file, line, reason));
}

inline void intercept(const std::function<void()>& action, test_outcome& outcome) {
  ::testing::TestPartResultArray parts;
  {
    const interceptor scope(interceptor::INTERCEPT_ALL_THREADS, &parts);
    action();
  }
  for (int at = 0; at < parts.size(); ++at) {
    const part& each = parts.GetTestPartResult(at);
    finding found;
    found.kind = "assertion";
    found.message = each.message();
    found.report = found.message + '\n';
    found.count = 1;
    found.file = each.file_name() == nullptr ? "" : each.file_name();
    found.line = each.line_number();
    if (each.failed()) outcome.findings.push_back(found);
    if (each.skipped()) outcome.skip = found;
  }
}

// Once a kernel has killed the context, a process cannot rely on getting another, and whatever a suite has
// allocated is gone. So each later test runs in a new process, and its results are reported here as its own.
class stand_in {
 public:
  stand_in() { mute(); }

  // GoogleTest passes over the body of a test that has a skip. This one is never printed, and is taken back.
  void start(const ::testing::TestInfo& test) {
    child_ =
        run_in_child(::testing::UnitTest::GetInstance()->original_working_dir(),
                     {filter(), "--gtest_repeat=1", "--gtest_output=", "--gtest_also_run_disabled_tests"},
                     {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "GTEST_SHARD_STATUS_FILE", "XML_OUTPUT_FILE",
                      "TEST_PREMATURE_EXIT_FILE"});
    muted_.reset();
    add_part(part::kSuccess, "", 0, "");
    retype_last_part(test, part::kSkip);
    mute();
  }

  void end(const ::testing::TestInfo& test) {
    muted_.reset();
    retype_last_part(test, part::kSuccess);
    for (const test_part& each : child_.parts) {
      add_part(static_cast<part::Type>(each.type), each.file, each.line, each.message);
    }
    if (!child_.abnormal_end.empty() && !test.result()->Failed()) {
      add_part(part::kFatalFailure, test.file(), test.line(),
               "the test's own process " + child_.abnormal_end);
    }
    mute();
  }

 private:
  // Constructors and suites still set up in this process, where they are bound to fail.
  void mute() { muted_.emplace(interceptor::INTERCEPT_ALL_THREADS, &discarded_); }

  static void retype_last_part(const ::testing::TestInfo& test, part::Type type) {
    const ::testing::TestResult& result = *test.result();
    const_cast<part&>(result.GetTestPartResult(result.total_part_count() - 1)) = part(type, nullptr, -1, "");
  }

  child_run child_;
  ::testing::TestPartResultArray discarded_;
  std::optional<interceptor> muted_;
};

class parent_informer : public ::testing::EmptyTestEventListener {
  void OnTestPartResult(const part& result) override {
    send_to_parent({result.type(), result.file_name() == nullptr ? "" : result.file_name(),
                    result.line_number(), result.message()});
  }
};

class listener : public ::testing::EmptyTestEventListener {
 public:
  static listener& instance() {
    static listener* const installed = install();
    return *installed;
  }

  // Gives the running test, or suite, all that has been found.
  void collect() {
    if (stand_in_) return;
    const test_outcome outcome = take();
    for (const finding& each : condensed(outcome.findings)) report(each);
    if (outcome.skip) skip(*outcome.skip);
  }

 private:
  static listener* install() {
    ::testing::TestEventListeners& listeners = ::testing::UnitTest::GetInstance()->listeners();
    if (is_test_child()) listeners.Append(new parent_informer);
    auto* created = new listener;
    listeners.Append(created);
    return created;
  }

  test_outcome take() {
    test_outcome outcome = take_test_outcome();
    context_is_lost_ = context_is_lost_ || outcome.context_is_lost;
    return outcome;
  }

  void OnTestProgramStart(const ::testing::UnitTest& /*program*/) override {
    exchange_test_hooks({report, leave_without_device, intercept, skip, filter});
    ::testing::TestEventListeners& listeners = ::testing::UnitTest::GetInstance()->listeners();
    if (listeners.default_result_printer() != nullptr) announce_printing();
    if (is_test_child()) delete listeners.Release(listeners.default_result_printer());
  }

  void OnEnvironmentsSetUpEnd(const ::testing::UnitTest& /*program*/) override { collect(); }

  void OnTestStart(const ::testing::TestInfo& test) override {
    if (stand_in_) return stand_in_->start(test);
    if (suite_lacks_device != nullptr) note_missing_device(suite_lacks_device, test.file(), test.line());
    for (finding& each : take().findings) of_suite_.push_back(std::move(each));
  }

  void OnTestEnd(const ::testing::TestInfo& test) override {
    if (stand_in_) return stand_in_->end(test);
    collect();
    if (context_is_lost_ && !is_test_child()) stand_in_.emplace();
  }

  void OnTestSuiteEnd(const ::testing::TestSuite& /*suite*/) override {
    suite_lacks_device = nullptr;
    const bool stands_in = stand_in_.has_value();
    stand_in_.reset();
    for (const finding& each : condensed(std::exchange(of_suite_, {}))) report(each);
    if (!stands_in) collect();
    if (context_is_lost_ && !is_test_child()) stand_in_.emplace();
  }

  void OnEnvironmentsTearDownEnd(const ::testing::UnitTest& /*program*/) override { collect(); }

  void OnTestProgramEnd(const ::testing::UnitTest& /*program*/) override {
    stand_in_.reset();
    exchange_test_hooks({});
  }

  std::vector<finding> of_suite_;  // From its set-up, which is no test's fault.
  bool context_is_lost_ = false;
  std::optional<stand_in> stand_in_;
};

inline listener& the_listener = listener::instance();

}  // namespace warpcheck::detail::gtest
