// What the command tells the CPU device in each checked process. It travels in the journal's folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace warpcheck::report {

inline constexpr int kMostDevices = 16;

struct Settings {
  bool checks_init = true;
  bool checks_races = true;
  bool checks_sync = true;
  bool checks_leaks = false;
  bool checks_floats = false;
  bool is_volatile_strict = false;
  bool counts_executions = false;
  unsigned threads = 1;
  uint64_t seed = 0;
  int devices = 1;
  int arch = 0;                // 80 for sm_80; 0 for the lowest that the program needs.
  double timeout_seconds = 0;  // For each launch; 0 for none.
};

void write_settings(const std::filesystem::path& folder, const Settings& settings);
Settings read_settings(const std::filesystem::path& folder);

}  // namespace warpcheck::report
