#include "detect/race/biased_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

namespace warpcheck::detect {
namespace {

bool ask_system(membarrier_cmd command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

// Registering is quick only while the process has one thread.
const bool BiasedLock::is_fenced_by_system = ask_system(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);

// It registers again, since the child of a fork is not promised its parent's registration.
void BiasedLock::fence_owners() {
  if (is_fenced_by_system && !(ask_system(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
                               ask_system(MEMBARRIER_CMD_PRIVATE_EXPEDITED)))
    throw std::system_error(errno, std::generic_category(), "membarrier");
}

}  // namespace warpcheck::detect
