#pragma once

#include <chrono>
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

// From now on, a descendant whose parent ends becomes a child of this process.
void adopt_orphans();
// False if some child is still running after this long.
bool wait_for_orphans(std::chrono::milliseconds patience);

// A command that has been started. It is killed if nobody waits for it.
class Process {
 public:
  // Throws if the command cannot be started.
  explicit Process(const std::vector<std::string>& command, const Environment& added = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return id_; }
  // Calls `meanwhile` several times a second. Signals that ask this process to end are passed on.
  Ending wait(const std::function<void()>& meanwhile = {});

 private:
  int id_;
};

}  // namespace warpcheck::cli
