#include "library/delivery.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <utility>

#include "library/categories.hpp"
#include "report/journal.hpp"
#include "report/text.hpp"

namespace warpcheck::library {
namespace {

constexpr int kMisuseStatus = 125;
constexpr const char* kFinder = "found_by";

// Merges repeats, so that a host loop that keeps failing takes no more memory.
class HeldFailures {
 public:
  void add(Failure failure) {
    if (merged_.add(failure.finding) == failures_.size()) failures_.push_back(std::move(failure));
  }

  Failures take() {
    for (size_t at = 0; at < failures_.size(); ++at)
      failures_[at].finding.count = merged_.findings()[at].count;
    merged_ = {};
    return std::exchange(failures_, {});
  }

 private:
  report::Collection merged_;
  Failures failures_;
};

struct State {
  std::atomic<failure_action> action =
      static_cast<failure_action>(choice_in("WARPCHECK_ON_FAILURE", {"throw", "log", "abort"}));
  std::atomic<bool> synchronous = choice_in("WARPCHECK_SYNC", {"0", "1"}) == 1;
  std::atomic<bool> trap = choice_in("WARPCHECK_TRAP", {"0", "1"}) == 1;
  std::atomic<bool> exiting = false;
  std::atomic<bool> driver_has_started = false;

  std::mutex mutex;  // For the rest.
  failure_handler handler;
  detail::test_hooks test;
  std::optional<finding> skip;
  HeldFailures held;
  std::vector<Backend*> backends;
};

// Never destroyed: checks can fail in static destructors.
State& state() {
  static State& instance = *new State;
  return instance;
}

template <class Member>
Member copy_of(Member State::* member) {
  const std::scoped_lock lock(state().mutex);
  return state().*member;
}

// Under the command, the journal is how findings get printed.
void print(const std::string& text) {
  if (report::JournalWriter::of_this_process() == nullptr) std::fputs(text.c_str(), stderr);
}

std::vector<finding> hand_over(const Failures& checks) {
  std::vector<finding> findings;
  findings.reserve(checks.size());
  for (const Failure& check : checks) {
    if (auto* journal = report::JournalWriter::of_this_process()) {
      report::Finding signed_copy = check.finding;
      signed_copy.details[kFinder] = "library";
      journal->record(signed_copy);
    }
    findings.push_back(publish(check));
  }
  return findings;
}

std::vector<finding> take_with_held(Failures checks) {
  {
    const std::scoped_lock lock(state().mutex);
    for (Failure& check : checks) state().held.add(std::move(check));
    checks = state().held.take();
    const auto skip = std::ranges::find_if(checks, &Failure::is_skip);
    if (skip != checks.end() && !state().skip) state().skip = publish(*skip);
    std::erase_if(checks, std::mem_fn(&Failure::is_skip));
  }
  return hand_over(checks);
}

// Returns whether the findings are still to be thrown. A test is not told of those that are thrown anyway,
// because it may expect them.
bool apply_action(const std::vector<finding>& findings, bool are_thrown_anyway = false) {
  if (findings.empty()) return false;
  if (const failure_handler handler = copy_of(&State::handler)) {
    for (const finding& each : findings) handler(each);
    return false;
  }
  const failure_action action = state().action;
  if (const detail::test_hooks test = current_test_hooks(); test.report && action != failure_action::abort) {
    if (!are_thrown_anyway)
      std::ranges::for_each(test.takes_all ? findings : detail::condensed(findings), test.report);
    return false;
  }
  if (action == failure_action::throw_error) return true;
  print(joined_reports(findings) + '\n');
  if (action == failure_action::abort) std::abort();
  return false;
}

Outcome wait_for_all() {
  Outcome outcome;
  for (Backend* backend : copy_of(&State::backends)) backend->wait_for_all(outcome);
  return outcome;
}

// A fault is left out: the program may have dealt with it through the driver's own error codes.
void hold_what_devices_have() {
  state().exiting = true;
  hold(wait_for_all().checks);
}

void report_at_exit(int status, void* /*unused*/) {
  // glibc lets a handler call exit again: it runs the remaining handlers, and the last status stands.
  if (report_uncollected() && status == 0) std::exit(kFailedStatus);
}

// A child has neither its parent's failures nor the use of a driver that its parent started.
void leave_parent() {
  state().held.take();
  if (state().driver_has_started) state().backends.clear();
  state().mutex.unlock();
}

// Runs when the library is loaded, so the handler runs after those of the code that uses it.
__attribute__((constructor)) void start() {
  state();
  on_exit(report_at_exit, nullptr);
  pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); }, leave_parent);
}

template <class T>
T detail_of(const report::Finding& source, const char* key) {
  const auto entry = source.details.find(key);
  return entry == source.details.end() ? T{} : std::get<T>(entry->second);
}

}  // namespace

// A handler is not called here, since what it refers to may have been destroyed.
bool report_uncollected() {
  Failures salvaged;
  for (Backend* backend : copy_of(&State::backends)) backend->salvage(salvaged);
  const std::vector<finding> findings = take_with_held(std::move(salvaged));
  if (findings.empty()) return false;
  print(joined_reports(findings) + '\n');
  print("warpcheck: " + report::counted(findings.size(), "error") + " that the program never collected\n");
  return true;
}

int choice_in(const char* variable, std::initializer_list<std::string_view> choices) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return 0;
  std::string expected;
  for (const std::string_view& choice : choices) {
    if (choice == value) return static_cast<int>(&choice - choices.begin());
    expected += (expected.empty() ? "" : ", ") + std::string(choice);
  }
  refuse_setting(variable, "one of: " + expected);
}

void refuse_setting(const char* variable, const std::string& expected) {
  std::fprintf(stderr, "warpcheck: %s is \"%s\", but must be %s\n", variable, std::getenv(variable),
               expected.c_str());
  // This library's own _exit would use the state that is being set up.
  for (;;) syscall(SYS_exit_group, kMisuseStatus);
}

detail::test_hooks current_test_hooks() { return copy_of(&State::test); }

detail::test_outcome take_outcome() {
  Outcome outcome = wait_for_all();
  detail::test_outcome taken{.findings = take_with_held(std::move(outcome.checks)),
                             .context_is_lost = !outcome.faults.empty()};
  for (const Failure& fault : outcome.faults) taken.findings.push_back(publish(fault));
  const std::scoped_lock lock(state().mutex);
  taken.skip = std::exchange(state().skip, std::nullopt);
  return taken;
}

bool is_from_library(const report::Finding& finding) { return finding.details.contains(kFinder); }

void add_backend(Backend& backend) {
  const std::scoped_lock lock(state().mutex);
  state().backends.push_back(&backend);
}

void wait_for_devices_at_exit() {
  state().driver_has_started = true;
  std::atexit(hold_what_devices_have);
}

// `exit` destroys the calling thread's thread-local objects before it runs any handler.
void wait_for_devices_before_exit_handlers() {
  struct Waiter {
    ~Waiter() { hold_what_devices_have(); }
  };
  if (gettid() == getpid()) {
    thread_local const Waiter waiter;
  }
}

bool is_exiting() { return state().exiting; }
bool launches_are_synchronous() { return state().synchronous; }
bool failures_trap() { return state().trap; }

void hold(Failures checks) {
  if (checks.empty()) return;
  const std::scoped_lock lock(state().mutex);
  for (Failure& check : checks) state().held.add(std::move(check));
}

// Faults stay out of the journal, because the CPU device reports them itself.
std::vector<finding> act_on(Outcome outcome) {
  std::vector<finding> findings = take_with_held(std::move(outcome.checks));
  if (!apply_action(findings)) findings.clear();
  for (const Failure& fault : outcome.faults) findings.push_back(publish(fault));
  return findings;
}

void deliver(Outcome outcome) {
  std::vector<finding> findings = act_on(std::move(outcome));
  if (!findings.empty()) throw kernel_error(std::move(findings));
}

void deliver_taken(std::vector<finding> findings) {
  if (apply_action(findings)) throw kernel_error(std::move(findings));
}

void deliver_with_summary(Failure summary, std::vector<finding> findings) {
  findings.push_back(hand_over({std::move(summary)}).front());
  deliver_taken(std::move(findings));
}

void fail_test_on_host(Failure check) {
  if (!current_test_hooks().report || failures_trap()) return fail_on_host(std::move(check));
  deliver_with_summary(std::move(check), {});
}

void fail_on_host(Failure check) {
  if (failures_trap()) {
    print(report::render_text(check.finding));
    hand_over({check});
    std::raise(SIGTRAP);
    return;
  }
  hold({std::move(check)});
  if (state().action == failure_action::abort) deliver({});
}

void stop_on_host(Failure check) {
  const std::vector<finding> findings = hand_over({std::move(check)});
  if (failures_trap()) {
    print(findings.front().report);
    std::raise(SIGTRAP);
  }
  apply_action(findings, true);
  throw kernel_error(findings);
}

finding publish(const Failure& failure) {
  const report::Finding& source = failure.finding;
  const report::Frame place = source.stack.empty() ? report::Frame{} : source.stack.front();
  const report::ThreadId first = source.first_thread.value_or(report::ThreadId{});
  return {.kind = std::string(report::name_of(source.kind)),
          .message = source.message,
          .report = report::render_text(source),
          .count = source.count,
          .category = detail_of<std::string>(source, "category"),
          .is_fatal = failure.is_fatal,
          .file = place.file,
          .line = place.line,
          .function = place.function,
          .on_device = source.first_thread.has_value(),
          .kernel = source.kernel,
          .block = {first.block[0], first.block[1], first.block[2]},
          .thread = {first.thread[0], first.thread[1], first.thread[2]},
          .global_id = failure.global_id,
          .expression = detail_of<std::string>(source, "expression"),
          .values = detail_of<std::string>(source, "values"),
          .argument = static_cast<int>(detail_of<int64_t>(source, "argument")),
          .argument_name = detail_of<std::string>(source, "argument_name"),
          .label = detail_of<std::string>(source, "label"),
          .index = failure.index,
          .extents = failure.extents};
}

}  // namespace warpcheck::library

namespace warpcheck {

error::error(std::vector<finding> findings)
    : std::runtime_error(library::joined_reports(findings)), findings_(std::move(findings)) {}

failure_action set_failure_action(failure_action action) { return library::state().action.exchange(action); }

failure_handler set_failure_handler(failure_handler handler) {
  const std::scoped_lock lock(library::state().mutex);
  return std::exchange(library::state().handler, std::move(handler));
}

bool set_synchronous_launches(bool enabled) { return library::state().synchronous.exchange(enabled); }

bool set_trap_on_failure(bool enabled) {
  const bool previous = library::state().trap.exchange(enabled);
  for (library::Backend* backend : library::copy_of(&library::State::backends)) backend->apply_trap_setting();
  return previous;
}

detail::test_hooks detail::exchange_test_hooks(test_hooks hooks) {
  const std::scoped_lock lock(library::state().mutex);
  return std::exchange(library::state().test, std::move(hooks));
}

void synchronize_all() { library::deliver(library::wait_for_all()); }

std::vector<finding> take_findings() {
  library::Outcome outcome = library::wait_for_all();
  std::vector<finding> findings = library::take_with_held(std::move(outcome.checks));
  for (const library::Failure& fault : outcome.faults) findings.push_back(library::publish(fault));
  return findings;
}

}  // namespace warpcheck
