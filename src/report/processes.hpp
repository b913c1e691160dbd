// The processes that are using the CPU device. Each keeps a file in the journal's folder until it ends in
// good order, so a file that is left at the end stands for one that crashed, or is still running.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

namespace warpcheck::report {

// False if the file cannot be made.
bool enrol_process();
// Returns whether this process was enrolled. It is safe in a signal handler, and in the child of a vfork.
bool withdraw_process();

struct LeftProcess {
  pid_t id = 0;
  bool is_running = false;
};
std::vector<LeftProcess> processes_left_in(const std::filesystem::path& folder);

}  // namespace warpcheck::report
