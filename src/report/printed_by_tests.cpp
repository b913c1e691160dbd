#include "report/printed_by_tests.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include <fmt/format.h>

#include "report/journal.hpp"

namespace warpcheck::report {
namespace {

// The name tells which standard output it is about.
std::filesystem::path printed_file_in(const std::filesystem::path& folder) {
  struct stat output{};
  fstat(STDOUT_FILENO, &output);
  return folder / fmt::format("printed-{}-{}", output.st_dev, output.st_ino);
}

std::string digest_of(std::string_view kind, std::string_view message, const Frame& place) {
  return std::to_string(
      std::hash<std::string>()(fmt::format("{}\n{}\n{}:{}", kind, message, place.file, place.line)));
}

void append_printed(const std::string& text) {
  if (journal_folder() != nullptr) std::ofstream(printed_file_in(journal_folder()), std::ios::app) << text;
}

}  // namespace

void announce_printing_tests() { append_printed(""); }

void note_printed_by_test(std::string_view kind, std::string_view message, const Frame& place) {
  append_printed(digest_of(kind, message, place) + '\n');
}

PrintedByTests::PrintedByTests(const std::filesystem::path& journal_folder)
    : file_(printed_file_in(journal_folder)) {}

void PrintedByTests::load() {
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);) digests_.insert(line);
}

bool PrintedByTests::contains(const Finding& finding) const {
  return digests_.contains(
      digest_of(name_of(finding.kind), finding.message, finding.stack.empty() ? Frame{} : finding.stack[0]));
}

}  // namespace warpcheck::report
