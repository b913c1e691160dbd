// Stands in front of the exits that run no handlers, so that the command does not take them for crashes.
#include <unistd.h>

#include <cstdlib>

#include "loader/interposed/next_definition.hpp"
#include "report/processes.hpp"

namespace warpcheck::loader {
namespace {

// Looked up in advance, because a signal handler may be the caller.
void (*next_exit)(int);

[[gnu::constructor]] void watch_exits() {
  next_exit = WARPCHECK_NEXT(_exit);
  at_quick_exit([] { report::withdraw_process(); });
}

}  // namespace
}  // namespace warpcheck::loader

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  using warpcheck::loader::next_exit;
  warpcheck::report::withdraw_process();
  (next_exit != nullptr ? next_exit : WARPCHECK_NEXT(_exit))(status);
  __builtin_unreachable();
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier)
