#pragma once

#include <optional>
#include <variant>

#include "report/settings.hpp"

namespace warpcheck::cli {

struct Options {
  report::Settings settings;
  std::string json_file;
  std::string sarif_file;
  int error_status = 1;
  std::vector<std::string> command;  // The program and its arguments.
};

// An exit status where there is nothing to run, once help or the mistake has been printed.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace warpcheck::cli
