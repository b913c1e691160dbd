#include "cudart/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "cudart/refusal.hpp"

namespace warpcheck::cudart {

uint64_t host_memory() {
  static const uint64_t least = [] {
    rlimit resident{};
    getrlimit(RLIMIT_RSS, &resident);
    uint64_t container = 0;
    std::ifstream("/sys/fs/cgroup/memory.max") >> container;
    return std::min<uint64_t>({static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
                               resident.rlim_cur, container != 0 ? container : UINT64_MAX});
  }();
  return least;
}

void refuse_if_memory_is_short() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  const uint64_t used = (resident - of_files) * getpagesize();
  if (used <= host_memory() / 8 * 7) return;
  refuse(fmt::format("checking this launch needs more memory than there is: {} of {} MB are in use",
                     used >> 20, host_memory() >> 20),
         "give the program a smaller input, or leave out the race check with `--check memory,init,sync`");
}

}  // namespace warpcheck::cudart
