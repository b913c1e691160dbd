// Getting a program ready to run on the CPU device.
#pragma once

#include <filesystem>

#include "cli/process.hpp"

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

// The path of the program to start, compiled first if it is a source file. Throws if it could not be checked.
std::string prepare_program(const std::string& given, int arch, const Scratch& scratch);

// A part of warpcheck that only the command uses.
std::filesystem::path helper_path(const char* name);

// What makes a process, and those that it starts, use the CPU device.
Environment device_environment(const Scratch& scratch);

}  // namespace warpcheck::cli
