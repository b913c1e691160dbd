#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace warpcheck::cli {

struct Ending {
  int status = 0;  // As a shell gives it.
  int signal = 0;  // That killed the process.
};

using Environment = std::map<std::string, std::string>;

// Runs a command with these variables added, and calls `meanwhile` several times a second. Signals that ask
// this process to end are passed on. Throws if the command cannot be started.
Ending run_process(const std::vector<std::string>& command, const Environment& added = {},
                   const std::function<void()>& meanwhile = {});

}  // namespace warpcheck::cli
