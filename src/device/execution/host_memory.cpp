#include "device/execution/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "loader/refusal.hpp"

namespace warpcheck::device {

namespace {

// The least of the machine's memory, its container's, and `ulimit -m`.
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

uint64_t memory_of_process() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * getpagesize();
}

// Other processes may have taken most of it.
uint64_t memory_left_on_machine() {
  std::ifstream information("/proc/meminfo");
  std::string name;
  for (uint64_t kilobytes = 0; information >> name >> kilobytes; information.ignore(64, '\n')) {
    if (name == "MemAvailable:") return kilobytes << 10;
  }
  return UINT64_MAX;
}

}  // namespace

void refuse_if_memory_is_short() {
  constexpr uint64_t kLeastLeft = 192 << 20;
  if (memory_of_process() > host_memory() / 8 * 7 || memory_left_on_machine() < kLeastLeft)
    refuse_for_lack_of_memory();
}

void refuse_for_lack_of_memory() {
  loader::refuse(
      fmt::format("checking this program needs more memory than there is: the machine has run out, of {} MB",
                  host_memory() >> 20),
      "give the program a smaller input, or leave out the race check with `--check memory,init,sync`");
}

}  // namespace warpcheck::device
