#include "host/delivery.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "report/journal.hpp"
#include "report/text.hpp"

namespace warpcheck::host {
namespace {

constexpr int kFailedStatus = 1;
constexpr int kMisuseStatus = 125;

// The place of the variable's value among the choices; the first if it is not set.
int choice_in(const char* variable, std::initializer_list<std::string_view> choices) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return 0;
  std::string expected;
  for (const std::string_view& choice : choices) {
    if (choice == value) return static_cast<int>(&choice - choices.begin());
    expected += (expected.empty() ? "" : ", ") + std::string(choice);
  }
  std::fprintf(stderr, "warpcheck: %s is \"%s\", but must be one of: %s\n", variable, value,
               expected.c_str());
  std::_Exit(kMisuseStatus);
}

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
    if (auto* journal = report::JournalWriter::of_this_process()) journal->record(check.finding);
    findings.push_back(publish(check));
  }
  return findings;
}

std::vector<finding> take_with_held(Failures checks) {
  {
    const std::scoped_lock lock(state().mutex);
    for (Failure& check : checks) state().held.add(std::move(check));
    checks = state().held.take();
  }
  return hand_over(checks);
}

// Returns whether the findings are still to be thrown.
bool apply_action(const std::vector<finding>& findings) {
  if (findings.empty()) return false;
  if (const failure_handler handler = copy_of(&State::handler)) {
    for (const finding& each : findings) handler(each);
    return false;
  }
  const failure_action action = state().action;
  if (action == failure_action::throw_error) return true;
  for (const finding& each : findings) print(each.report + '\n');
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

// A handler is not called here, since what it refers to may have been destroyed.
void report_at_exit(int status, void* /*unused*/) {
  Failures salvaged;
  for (Backend* backend : copy_of(&State::backends)) backend->salvage(salvaged);
  const std::vector<finding> findings = take_with_held(std::move(salvaged));
  if (findings.empty()) return;
  for (const finding& each : findings) print(each.report + '\n');
  print("warpcheck: " + report::counted(findings.size(), "error") + " that the program never collected\n");
  // glibc lets a handler call exit again: it runs the remaining handlers, and the last status stands.
  if (status == 0) std::exit(kFailedStatus);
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

std::string joined_reports(const std::vector<finding>& findings) {
  std::string text;
  for (const finding& each : findings) text += (text.empty() ? "" : "\n") + each.report;
  return text;
}

}  // namespace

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
  apply_action(findings);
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
          .file = place.file,
          .line = place.line,
          .function = place.function,
          .on_device = source.first_thread.has_value(),
          .kernel = source.kernel,
          .block = {first.block[0], first.block[1], first.block[2]},
          .thread = {first.thread[0], first.thread[1], first.thread[2]},
          .expression = detail_of<std::string>(source, "expression"),
          .values = detail_of<std::string>(source, "values"),
          .argument = static_cast<int>(detail_of<int64_t>(source, "argument")),
          .argument_name = detail_of<std::string>(source, "argument_name"),
          .label = detail_of<std::string>(source, "label"),
          .index = failure.index,
          .extents = failure.extents};
}

}  // namespace warpcheck::host

namespace warpcheck {

error::error(std::vector<finding> findings)
    : std::runtime_error(host::joined_reports(findings)), findings_(std::move(findings)) {}

failure_action set_failure_action(failure_action action) { return host::state().action.exchange(action); }

failure_handler set_failure_handler(failure_handler handler) {
  const std::scoped_lock lock(host::state().mutex);
  return std::exchange(host::state().handler, std::move(handler));
}

bool set_synchronous_launches(bool enabled) { return host::state().synchronous.exchange(enabled); }

bool set_trap_on_failure(bool enabled) {
  const bool previous = host::state().trap.exchange(enabled);
  for (host::Backend* backend : host::copy_of(&host::State::backends)) backend->apply_trap_setting();
  return previous;
}

void synchronize_all() { host::deliver(host::wait_for_all()); }

std::vector<finding> take_findings() {
  host::Outcome outcome = host::wait_for_all();
  std::vector<finding> findings = host::take_with_held(std::move(outcome.checks));
  for (const host::Failure& fault : outcome.faults) findings.push_back(host::publish(fault));
  return findings;
}

}  // namespace warpcheck
