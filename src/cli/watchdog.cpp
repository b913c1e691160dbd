#include "cli/watchdog.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "report/processes.hpp"

namespace warpcheck::cli {
namespace {

// The command holds the other end of the pipe, and never writes to it.
[[noreturn]] void keep_watch(int pipe_end, pid_t program, const std::filesystem::path& journal) noexcept {
  // With a name of its own, it outlives a `killall warpcheck`.
  prctl(PR_SET_NAME, "watchdog");
  dup2(pipe_end, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) {
  }
  kill(program, SIGKILL);
  end_device_users(journal);
  std::error_code ignored;
  std::filesystem::remove_all(journal, ignored);
  _exit(0);
}

}  // namespace

void end_device_users(const std::filesystem::path& journal) {
  for (const report::LeftProcess& process : report::processes_left_in(journal)) {
    if (process.is_running) kill(process.id, SIGKILL);
  }
}

Watchdog::Watchdog(pid_t program, const std::filesystem::path& journal) {
  std::array<int, 2> ends{};
  process_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (process_ == 0) keep_watch(ends[0], program, journal);
  close(ends[0]);
  lifeline_ = ends[1];
}

Watchdog::~Watchdog() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  close(lifeline_);
}

}  // namespace warpcheck::cli
