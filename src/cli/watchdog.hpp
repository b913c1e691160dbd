// Ends the program if the command is killed, since the command itself may get no chance to.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace warpcheck::cli {

// Kills the processes that are still using the CPU device.
void end_device_users(const std::filesystem::path& journal);

// A process that waits for the command to vanish. It then kills the program, and removes the journal.
class Watchdog {
 public:
  Watchdog(pid_t program, const std::filesystem::path& journal);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  pid_t process_;
  int lifeline_;
};

}  // namespace warpcheck::cli
