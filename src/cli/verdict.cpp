#include "cli/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/gpu.hpp"
#include "report/journal.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

size_t errors_in(const report::Report& report) {
  return std::ranges::count(report.findings, report::Severity::error, &report::Finding::severity);
}

std::string why_nothing_was_checked(const report::Report& report, const Options& options) {
  if (report.launches != 0) return "the options that select launches matched none";
  return options.job == Options::Job::merge ? "the reports hold no launch"
                                            : "the program launched no CUDA kernel";
}

}  // namespace

std::string summary_of(const report::Report& report, const Options& options) {
  using report::counted;
  const size_t errors = errors_in(report);
  const size_t warnings = report.findings.size() - errors;
  std::string summary = fmt::format("{}{} in {}", errors == 0 ? "no errors" : counted(errors, "error"),
                                    warnings == 0 ? "" : " and " + counted(warnings, "warning"),
                                    counted(report.launches, "launch", "launches"));
  if (errors == 0 && report.checked_launches() == 0) {
    const std::string cause = report.is_complete() ? ": " + why_nothing_was_checked(report, options) : "";
    summary = (report.launches + warnings == 0 ? "" : summary + "; ") + "nothing was checked" + cause;
  } else if (report.unselected_launches != 0) {
    summary += "; only the selected launches were checked";
  }
  if (report.gpu && report.checked_launches() != 0) summary += "; " + checks_of(*report.gpu);
  if (report.excused_races != 0)
    summary += fmt::format("; {} excused, which --strict reports", counted(report.excused_races, "race"));
  if (!report.is_complete())
    summary += fmt::format("; the run was not fully checked: {}", fmt::join(report.gaps, "; "));
  return "warpcheck: " + summary;
}

int status_of(const report::Report& report, const Options& options, const Circumstances& circumstances) {
  const bool is_refused =
      std::ranges::count(report.findings, report::Kind::unsupported, &report::Finding::kind) != 0;
  if (is_refused || circumstances.has_failed) return report::kUncheckedStatus;
  const bool has_errors = errors_in(report) != 0;
  if (has_errors && options.error_status != 0) return options.error_status;
  if ((options.requires_launch || options.is_on_gpu) && report.checked_launches() == 0)
    return report::kUncheckedStatus;
  // A signal's status says more than ours would, and with --error-exitcode 0 an error keeps the program's.
  const bool would_look_clean =
      circumstances.has_left_work && !has_errors && circumstances.ending.signal == 0;
  return would_look_clean ? report::kUncheckedStatus : circumstances.ending.status;
}

}  // namespace warpcheck::cli
