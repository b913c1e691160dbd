// What the command tells the CPU device in each checked process. It travels in the journal's folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace warpcheck::report {

inline constexpr int kMostDevices = 16;

// Which launches are checked. The others still run.
struct Selection {
  // Each is a regular expression, which may match anywhere in a kernel's name or its mangled symbol.
  std::vector<std::string> kernels;
  std::vector<std::string> excluded_kernels;
  uint64_t launches_per_kernel = 0;  // 0 for all.
  uint64_t skipped_launches = 0;     // Of those that the patterns let through.
  uint64_t launches = 0;             // After those; 0 for all.
  int parent_process = 0;            // Only its own children are checked; 0 for every process.
};

struct Settings {
  bool checks_init = true;
  bool checks_races = true;
  bool checks_sync = true;
  bool checks_leaks = false;
  bool checks_floats = false;
  bool is_volatile_strict = false;
  bool is_strict = false;  // No race is excused.
  bool counts_executions = false;
  bool saves_coverage = false;
  unsigned threads = 1;
  uint64_t seed = 0;
  int devices = 1;
  int arch = 0;                // 80 for sm_80; 0 for the lowest that the program needs.
  uint64_t device_memory = 0;  // In bytes; 0 for the card's own.
  double timeout_seconds = 0;  // For each launch; 0 for none.
  bool shows_progress = false;
  bool shows_all = false;  // Every frame, and every name whole.
  Selection selection;
  // If the command hides some findings: a command that takes a report, and leaves those out of it.
  std::vector<std::string> filter_command;
};

// A line about the launch under way, in the same folder. It is there only while a launch is long.
inline constexpr const char* kProgressFile = "progress";

void write_settings(const std::filesystem::path& folder, const Settings& settings);
Settings read_settings(const std::filesystem::path& folder);

}  // namespace warpcheck::report
