// Reports the failures that a program has not collected when it ends without running its exit handlers.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "library/delivery.hpp"

namespace warpcheck::library {
namespace {

// The child of a vfork shares this memory, and must leave its parent's failures alone.
pid_t owning_process;
// Looked up in advance, because a signal handler may be the caller.
void (*next_exit)(int);

bool report_before_sudden_exit() {
  if (getpid() != owning_process) return false;
  // A signal may have interrupted code that holds a lock, and the process must end all the same.
  constexpr unsigned kSecondsOfGrace = 10;
  std::signal(SIGALRM, SIG_DFL);
  alarm(kSecondsOfGrace);
  return report_uncollected();
}

void on_abort(int signal) {
  report_before_sudden_exit();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_quick_exit() {
  if (report_before_sudden_exit()) next_exit(kFailedStatus);
}

[[gnu::constructor]] void watch_sudden_exits() {
  owning_process = getpid();
  next_exit = reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "_exit"));
  pthread_atfork(nullptr, nullptr, [] { owning_process = getpid(); });
  at_quick_exit(on_quick_exit);
  struct sigaction action{};
  if (sigaction(SIGABRT, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
    std::signal(SIGABRT, on_abort);
}

}  // namespace
}  // namespace warpcheck::library

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  using namespace warpcheck::library;
  if (report_before_sudden_exit() && status == 0) status = kFailedStatus;
  if (next_exit != nullptr) next_exit(status);
  for (;;) syscall(SYS_exit_group, status);
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier)
