#include "detect/race/biased_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <system_error>

namespace warpcheck::detect {

// Registering is quick only while the process has one thread.
const bool BiasedLock::is_fenced_by_system =
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;

void BiasedLock::fence_owners() {
  if (is_fenced_by_system && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
    throw std::system_error(errno, std::generic_category(), "membarrier");
}

}  // namespace warpcheck::detect
