// What can be told about a program's file before it is started.
#pragma once

#include <string>

namespace warpcheck::loader {

struct Executable {
  // Why the dynamic linker would not preload the CPU device into it, and what to do. Empty if it would.
  std::string obstacle;
  std::string remedy;
  bool has_device_code = false;
};

// A file that cannot be read, or is no ELF file, has no obstacle.
Executable inspect_executable(const std::string& path);
// The file that execvp would start.
std::string find_on_path(const std::string& name);

}  // namespace warpcheck::loader
