// Keeps the process inside the memory that it may have, so that the system need not kill it. Device memory
// and its shadows cost nothing until they are touched, so it is running work that uses the memory up.
#pragma once

namespace warpcheck::device {

void refuse_if_memory_is_short();
[[noreturn]] void refuse_for_lack_of_memory();

}  // namespace warpcheck::device
