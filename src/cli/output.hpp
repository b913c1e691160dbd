// Where a run's findings go: to the terminal or a log as they come, and to report files at the end.
#pragma once

#include <fstream>

#include "cli/report_file.hpp"
#include "cli/suppressions.hpp"
#include "cli/verdict.hpp"
#include "report/coverage.hpp"

namespace warpcheck::cli {

class Output {
 public:
  // Throws at once for a file that cannot be read or written, so that no run is wasted.
  explicit Output(const Options& options);

  bool is_terminal() const { return is_terminal_; }
  void show(const report::Finding& finding);
  // Only for a CI service that puts findings beside the source.
  void annotate(const report::Finding& finding) const;
  // On a terminal's last line, until anything else is shown. Empty to clear it.
  void show_progress(const std::string& text);
  void print(const std::string& text);

  void write_coverage(const report::Coverage& coverage);
  // Prints the summary, writes the report files, and returns the exit status.
  int finish(report::Report report, Circumstances circumstances);

 private:
  bool is_hidden(const report::Finding& finding) const;
  void write(const ReportFile& file, const std::function<std::string()>& render);
  void note_unwritten(const std::exception& error);

  const Options& options_;
  ReportFile json_;
  ReportFile sarif_;
  ReportFile html_;
  ReportFile coverage_;
  ReportFile new_suppressions_;
  ReportFile log_file_;
  bool has_lost_output_ = false;
  std::vector<Suppression> suppressions_;
  std::ofstream log_;
  bool is_terminal_;
  size_t shown_ = 0;
  std::string progress_;
};

}  // namespace warpcheck::cli
