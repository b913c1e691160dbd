// A test framework prints the findings that fail its tests. Where that goes to the command's own standard
// output, the command need not print them again. The two agree on it through a file in the journal's folder.
#pragma once

#include <filesystem>
#include <set>

#include "report/finding.hpp"

namespace warpcheck::report {

// These two are for a checked process, and do nothing outside the command.
void announce_printing_tests();
void note_printed_by_test(std::string_view kind, std::string_view message, const Frame& place);

class PrintedByTests {
 public:
  explicit PrintedByTests(const std::filesystem::path& journal_folder);

  // Whether a process has said that it will print its findings where the command's own output goes.
  bool are_expected() const { return exists(file_); }
  // Reads what has been printed so far.
  void load();
  bool contains(const Finding& finding) const;

 private:
  std::filesystem::path file_;
  std::set<std::string> digests_;
};

}  // namespace warpcheck::report
