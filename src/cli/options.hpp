#pragma once

#include <optional>
#include <variant>

#include "report/settings.hpp"

namespace warpcheck::cli {

// An empty path is a file that is not wanted.
struct OutputFiles {
  std::string json;
  std::string sarif;
  std::string html;
  std::string coverage;
  std::string suppressions;
  std::string log;  // Takes the place of standard error.
};

struct SelftestOptions {
  std::string devices;  // A regular expression.
  bool is_strict = false;
  unsigned faults = 0;  // A bit for each category.
  double timeout_seconds = 600;
};

struct Options {
  enum class Job { check, merge, explain, selftest };

  Job job = Job::check;
  report::Settings settings;
  OutputFiles files;
  SelftestOptions selftest;
  std::vector<std::string> suppression_files;
  bool is_on_gpu = false;
  bool reports_api_errors = true;
  bool shows_statistics = false;
  bool requires_launch = false;
  size_t print_limit = 0;  // 0 for none.
  unsigned schedules = 1;
  int error_status = 1;
  std::vector<std::string> operands;  // A program and its arguments, reports, or kinds.
};

// An exit status where there is nothing to do, once help or the mistake has been printed.
std::variant<Options, int> parse_options(std::vector<std::string> arguments);

}  // namespace warpcheck::cli
