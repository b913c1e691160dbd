// Where a run's findings go: to the terminal or a log as they come, and to report files at the end.
#pragma once

#include <fstream>

#include "cli/options.hpp"
#include "cli/suppressions.hpp"
#include "report/coverage.hpp"

namespace warpcheck::cli {

class Output {
 public:
  // Throws at once for a file that cannot be read or written, so that no run is wasted. It loses no old
  // report.
  explicit Output(const Options& options);

  bool is_terminal() const { return is_terminal_; }
  void show(const report::Finding& finding);
  // On a terminal's last line, until anything else is shown. Empty to clear it.
  void show_progress(const std::string& text);
  void print(const std::string& text);

  void write_coverage(const report::Coverage& coverage) const;
  // Returns the exit status, which is the program's unless a finding says otherwise.
  int finish(std::span<const report::Finding> findings, uint64_t launches, std::string remarks,
             int program_status);

 private:
  bool is_hidden(const report::Finding& finding) const;

  const Options& options_;
  OutputFiles files_;
  std::vector<Suppression> suppressions_;
  std::ofstream log_;
  bool is_terminal_;
  size_t shown_ = 0;
  std::string progress_;
};

}  // namespace warpcheck::cli
