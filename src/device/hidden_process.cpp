// A child that is cloned with no exit signal is invisible to SIGCHLD and to ordinary waits, but exec would
// make it an ordinary child again. So such a child stays as a keeper, and starts the tool as its own child.
// Both share the program's memory while the calling thread is suspended, so they make only system calls.
#include "device/hidden_process.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

// Sanitizers intercept `clone`, and take it for a fork.
extern "C" int clone_unseen(int (*start)(void*), void* stack, int flags, void* argument, ...) asm("__clone");

namespace warpcheck::device {
namespace {

constexpr size_t kChildStackSize = 64 << 10;
constexpr size_t kMostToolOutput = 64 << 10;
constexpr size_t kSignalSetSize = 8;

struct HiddenJob {
  char* const* arguments;
  std::string_view input;
  std::span<char> output;
  char* tool_stack;
  long output_size = -1;
};

[[gnu::no_sanitize("address", "thread")]] int start_tool(void* closure) {
  static constexpr std::array<char*, 1> kNoVariables{};
  char* const* arguments = static_cast<HiddenJob*>(closure)->arguments;
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  syscall(SYS_execve, arguments[0], arguments, &kNoVariables);
  return 1;
}

[[gnu::no_sanitize("address", "thread")]] void close_all_descriptors() {
  if (syscall(SYS_close_range, 0, ~0U, 0) == 0) return;
  rlimit limit{};
  syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (rlim_t descriptor = 0; descriptor < limit.rlim_cur && descriptor < 65536; ++descriptor)
    syscall(SYS_close, descriptor);
}

// It has its own copies of the descriptors and of the signals' actions.
[[gnu::no_sanitize("address", "thread")]] int keep_tool(void* closure) {
  static constexpr std::array<uint64_t, 4> kDefaultAction{};
  auto& job = *static_cast<HiddenJob*>(closure);
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  syscall(SYS_rt_sigaction, SIGCHLD, &kDefaultAction, nullptr, kSignalSetSize);
  close_all_descriptors();
  if (syscall(SYS_memfd_create, "input", 0) != STDIN_FILENO ||
      syscall(SYS_memfd_create, "output", 0) != STDOUT_FILENO ||
      syscall(SYS_dup, STDOUT_FILENO) != STDERR_FILENO) {
    return 1;
  }
  const auto size = static_cast<long>(job.input.size());
  if (syscall(SYS_pwrite64, STDIN_FILENO, std::span(job.input).data(), size, 0L) != size) return 1;
  const int tool = clone_unseen(start_tool, job.tool_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, closure);
  int status = 1;
  if (tool < 0 || syscall(SYS_wait4, tool, &status, 0, nullptr) != tool || status != 0) return 1;
  job.output_size = syscall(SYS_pread64, STDOUT_FILENO, job.output.data(), job.output.size(), 0L);
  return 0;
}

}  // namespace

std::optional<std::string> run_hidden(const std::vector<std::string>& command, std::string_view input) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t index = 0; index < command.size(); ++index)
    arguments[index] = const_cast<char*>(command[index].c_str());
  std::vector<char> stacks(2 * kChildStackSize);
  std::string output(kMostToolOutput, '\0');
  HiddenJob job{arguments.data(), input, output, stacks.data() + kChildStackSize};

  // None of the program's handlers may run in the keeper.
  const int earlier_error = errno;
  const uint64_t all_signals = UINT64_MAX;
  uint64_t earlier_signals = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &earlier_signals, kSignalSetSize);
  const int keeper = clone_unseen(keep_tool, stacks.data() + stacks.size(), CLONE_VM | CLONE_VFORK, &job);
  if (keeper > 0) syscall(SYS_wait4, keeper, nullptr, __WCLONE, nullptr);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &earlier_signals, nullptr, kSignalSetSize);
  errno = earlier_error;

  if (job.output_size < 0) return std::nullopt;
  output.resize(job.output_size);
  return output;
}

}  // namespace warpcheck::device
