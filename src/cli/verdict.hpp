// What a report comes to: the line that sums it up, and the exit status.
#pragma once

#include "cli/options.hpp"
#include "cli/process.hpp"
#include "report/report.hpp"

namespace warpcheck::cli {

// What is known of a run beyond its report. A merge has none of it.
struct Circumstances {
  Ending ending;
  bool has_failed = false;     // warpcheck itself could not do its job, whatever it found.
  bool has_left_work = false;  // It is known that some of the program's work went unchecked.
};

std::string summary_of(const report::Report& report, const Options& options);
int status_of(const report::Report& report, const Options& options, const Circumstances& circumstances);

}  // namespace warpcheck::cli
