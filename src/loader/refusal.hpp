// Findings about a process as a whole, and the end of one that cannot be checked any further.
#pragma once

#include <functional>

#include "report/finding.hpp"

namespace warpcheck::loader {

// Hands the finding to the command, or prints it if there is none.
void record(report::Finding finding);
// The same, with the calling thread's stack.
void record_here(report::Finding finding);

// Records the cause and the remedy, and ends the process.
[[noreturn]] void refuse(std::string message, std::string help = {});
// The same, for a cause that has been recorded already.
[[noreturn]] void exit_unchecked();

// Whether a test is running, which can fail in place of the whole process. The run's status is the same.
bool can_survive_refusal();
// Runs the job, in which a refusal only makes this return false if it can be survived.
bool attempt_or_refuse(const std::function<void()>& job);

}  // namespace warpcheck::loader
