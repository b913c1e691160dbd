#include "loader/fault_signals.hpp"

#include <atomic>
#include <cerrno>

#include "loader/interposed/next_definition.hpp"

namespace warpcheck::loader {
namespace {

struct Handlers {
  std::atomic<FirstHandler> first;
  struct sigaction programs;
};

// A sanitizer sets its own handlers before anything has been constructed.
constinit Handlers on_fault{};
constinit Handlers on_trap{};

Handlers* handlers_of(int signal) {
  return signal == SIGSEGV ? &on_fault : signal == SIGTRAP ? &on_trap : nullptr;
}

int set_real_action(int signal, const struct sigaction* wanted, struct sigaction* earlier) {
  static constinit std::atomic<decltype(&sigaction)> next = nullptr;
  if (next == nullptr) next = WARPCHECK_NEXT(sigaction);
  return next.load()(signal, wanted, earlier);
}

// Does what the system would have done.
void pass_to_program(int signal, siginfo_t* info, ucontext_t* state) {
  struct sigaction& stored = handlers_of(signal)->programs;
  const struct sigaction action = stored;
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    set_real_action(signal, &action, nullptr);
    // A faulting instruction runs again, and so the core dump shows it.
    if (was_sent || signal != SIGSEGV) raise(signal);
    return;
  }
  sigset_t blocked;
  sigorset(&blocked, &state->uc_sigmask, &action.sa_mask);
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&blocked, signal);
  WARPCHECK_NEXT(pthread_sigmask)(SIG_SETMASK, &blocked, nullptr);
  if ((action.sa_flags & SA_RESETHAND) != 0) stored = {};
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, state) : action.sa_handler(signal);
}

void on_signal(int signal, siginfo_t* info, void* opaque) {
  auto* state = static_cast<ucontext_t*>(opaque);
  const int error = errno;
  const bool is_handled = info->si_code > 0 && handlers_of(signal)->first.load()(*info, *state);
  errno = error;
  if (!is_handled) pass_to_program(signal, info, state);
}

}  // namespace

// A first handler takes locks, so the program's other handlers must not interrupt it.
void handle_first(int signal, FirstHandler handler) {
  Handlers& handlers = *handlers_of(signal);
  if (handlers.first.exchange(handler) != nullptr) return;
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, signal);
  set_real_action(signal, &action, &handlers.programs);
}

int exchange_action(int signal, const struct sigaction* wanted, struct sigaction* earlier) {
  struct sigaction action{};
  if (wanted != nullptr) action = *wanted;
  Handlers* handlers = handlers_of(signal);
  if (handlers == nullptr || handlers->first == nullptr) {
    // A fault with its signal blocked ends the process, and any handler may touch watched memory.
    sigdelset(&action.sa_mask, SIGSEGV);
    return set_real_action(signal, wanted != nullptr ? &action : nullptr, earlier);
  }
  if (earlier != nullptr) *earlier = handlers->programs;
  if (wanted != nullptr) handlers->programs = action;
  return 0;
}

}  // namespace warpcheck::loader
