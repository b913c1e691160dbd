// What happens to failures once they are on the host: the settings, those still held, and the exit.
#pragma once

#include <warpcheck/detail/testing.hpp>

#include "library/failure.hpp"

namespace warpcheck::library {

// What a wait found.
struct Outcome {
  Failures checks;
  Failures faults;  // Errors of the device itself. They are thrown whatever the failure action.
};

// The devices of one language.
class Backend {
 public:
  // Waits for each device in use and empties its records.
  virtual void wait_for_all(Outcome& outcome) = 0;
  // Reads what can be read without calling the driver, which has shut down.
  virtual void salvage(Failures& checks) = 0;
  virtual void apply_trap_setting() = 0;

 protected:
  ~Backend() = default;
};

// The back end must never be destroyed.
void add_backend(Backend& backend);

// Call this once a driver has started, so that its devices are waited for before it shuts down.
void wait_for_devices_at_exit();
// The same for a driver that may start without the library's knowing. Only works on the main thread.
void wait_for_devices_before_exit_handlers();
bool is_exiting();

bool launches_are_synchronous();
bool failures_trap();

// The place of an environment variable's value among the choices; the first if it is not set.
int choice_in(const char* variable, std::initializer_list<std::string_view> choices);
// Ends the process.
[[noreturn]] void refuse_setting(const char* variable, const std::string& expected);

detail::test_hooks current_test_hooks();
// Waits for every device, and takes what the library has found without acting on it.
detail::test_outcome take_outcome();
inline constexpr int kFailedStatus = 1;
// As the process ends: reports the failures that it never collected, and returns whether there were any.
bool report_uncollected();

// Whether a finding in the journal is one that the library put there.
bool is_from_library(const report::Finding& finding);

// Keeps failures for the next delivery.
void hold(Failures checks);

// Acts on the outcome and on all that is held. Returns what the caller must throw, if anything.
[[nodiscard]] std::vector<finding> act_on(Outcome outcome);
// The same, and throws it as a kernel_error.
void deliver(Outcome outcome);

// Acts at once on findings that have been taken.
void deliver_taken(std::vector<finding> findings);
// The same, with a new failure that sums them up.
void deliver_with_summary(Failure summary, std::vector<finding> findings);

// Like fail_on_host, but a running test learns of it at once.
void fail_test_on_host(Failure check);
void fail_on_host(Failure check);
[[noreturn]] void stop_on_host(Failure check);

finding publish(const Failure& failure);

}  // namespace warpcheck::library
