#include "cli/process.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace warpcheck::cli {
namespace {

constexpr timespec kPeriod{.tv_nsec = 50'000'000};

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(std::vector<std::string> command, const Environment& added, const sigset_t& mask) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!added.contains(std::string(text.substr(0, text.find('='))))) variables.emplace_back(text);
  }
  for (const auto& [name, value] : added) variables.push_back(std::string(name).append("=").append(value));
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), nullptr, &attributes,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
  return child;
}

struct SignalMasks {
  sigset_t awaited;
  sigset_t original;
};

// The awaited signals stay blocked from the first call on, so that a second interrupt does not cost the
// report.
const SignalMasks& signal_masks() {
  static const SignalMasks masks = [] {
    SignalMasks made{};
    sigemptyset(&made.awaited);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&made.awaited, signal);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &made.awaited, &made.original);
    return made;
  }();
  return masks;
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool wait_for_orphans(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended != 0) continue;
    if (std::chrono::steady_clock::now() > deadline) return false;
    sigtimedwait(&signal_masks().awaited, nullptr, &kPeriod);
  }
  return true;
}

Process::Process(const std::vector<std::string>& command, const Environment& added)
    : id_(spawn(command, added, signal_masks().original)) {}

Process::~Process() {
  if (id_ != 0 && kill(id_, SIGKILL) == 0) waitpid(id_, nullptr, 0);
}

Ending Process::wait(const std::function<void()>& meanwhile) {
  int status = 0;
  // Any other child is an orphan that this process has adopted.
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) != id_ && ended >= 0;) {
    if (ended != 0) continue;
    siginfo_t info;
    const int signal = sigtimedwait(&signal_masks().awaited, &info, &kPeriod);
    // The terminal has sent its own signals to the child as well.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(id_, signal);
    if (meanwhile) meanwhile();
  }
  id_ = 0;
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status)};
}

}  // namespace warpcheck::cli
