// Stands in front of the C library's signal calls, so that the device always gets the faults that it causes.
#include <pthread.h>

#include "loader/fault_signals.hpp"
#include "loader/interposed/next_definition.hpp"

namespace warpcheck::loader {
namespace {

sighandler_t exchange_handler(int signal, sighandler_t handler, int flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return exchange_action(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

int change_mask(int (*next)(int, const sigset_t*, sigset_t*), int how, const sigset_t* wanted,
                sigset_t* earlier) {
  if (wanted == nullptr || how == SIG_UNBLOCK) return next(how, wanted, earlier);
  sigset_t others = *wanted;
  sigdelset(&others, SIGSEGV);
  return next(how, &others, earlier);
}

}  // namespace
}  // namespace warpcheck::loader

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

int sigaction(int signal, const struct sigaction* wanted, struct sigaction* earlier) noexcept {
  return warpcheck::loader::exchange_action(signal, wanted, earlier);
}

sighandler_t signal(int number, sighandler_t handler) noexcept {
  static const auto next = WARPCHECK_NEXT(signal);
  if (number != SIGSEGV && number != SIGTRAP) return next(number, handler);
  return warpcheck::loader::exchange_handler(number, handler, SA_RESTART);
}

// This is what `signal` means in strict C.
sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return warpcheck::loader::exchange_handler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

int sigprocmask(int how, const sigset_t* wanted, sigset_t* earlier) noexcept {
  static const auto next = WARPCHECK_NEXT(sigprocmask);
  return warpcheck::loader::change_mask(next, how, wanted, earlier);
}

int pthread_sigmask(int how, const sigset_t* wanted, sigset_t* earlier) noexcept {
  static const auto next = WARPCHECK_NEXT(pthread_sigmask);
  return warpcheck::loader::change_mask(next, how, wanted, earlier);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
