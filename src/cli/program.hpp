// Getting a program ready to run on the CPU device.
#pragma once

#include <filesystem>

#include "cli/process.hpp"
#include "report/finding.hpp"

namespace warpcheck::cli {

// A folder that lasts as long as one run.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Returns the path of the program. Throws if it does not compile.
std::string compile(const std::string& source, int arch, const Scratch& scratch);
// Why the program could not be checked, if its file shows that.
std::optional<report::Finding> refusal_of(const std::string& program);

// A part of warpcheck that only the command uses.
std::filesystem::path helper_path(const char* name);

// What makes a process, and those that it starts, use the CPU device.
Environment device_environment(const Scratch& scratch);
// The same for --gpu.
Environment gpu_environment(const Scratch& scratch);

}  // namespace warpcheck::cli
