// Runs a tool from inside the checked program, without the program being able to tell.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpcheck::device {

// The program gets no SIGCHLD, its waits see no child, and none of its descriptors is taken or inherited. The
// tool's environment is empty. Returns the start of what it printed, or nothing if it failed.
std::optional<std::string> run_hidden(const std::vector<std::string>& command, std::string_view input);

}  // namespace warpcheck::device
