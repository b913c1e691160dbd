// How often each line of device code ran, in threads.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>

namespace warpcheck::report {

struct FileCoverage {
  std::map<int, uint64_t> lines;
  std::map<std::pair<int, std::string>, uint64_t> functions;  // By line and symbol.
  // By line, and a name for the branch that is the same in every process: taken, and not taken.
  std::map<std::pair<int, std::string>, std::array<uint64_t, 2>> branches;
};

struct Coverage {
  std::map<std::string, FileCoverage> files;
};

// Each process adds files of its own to the journal's folder, and the command sums them.
void save_coverage(const std::filesystem::path& folder, const Coverage& coverage);
Coverage load_coverage(const std::filesystem::path& folder);

std::string render_lcov(const Coverage& coverage);

}  // namespace warpcheck::report
