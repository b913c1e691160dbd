#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "cli/environment.hpp"
#include "cli/gpu.hpp"
#include "report/annotations.hpp"
#include "report/html.hpp"
#include "report/journal.hpp"
#include "report/json.hpp"
#include "report/sarif.hpp"
#include "report/terminal.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

using report::counted;
using report::Finding;

constexpr ReportFile::Format kJson{"--json", "a JSON report", R"("findings" *:)"};
constexpr ReportFile::Format kSarif{"--sarif", "a SARIF report", R"("runs" *:)"};
constexpr ReportFile::Format kHtml{"--html", "an HTML report", "^<title>warpcheck report"};
constexpr ReportFile::Format kCoverage{"--coverage", "a coverage report", "^(TN|SF):"};
constexpr ReportFile::Format kSuppressions{"--write-suppressions", "a file of suppressions",
                                           R"(^ *(format *= *[0-9]|\[\[suppress))"};
constexpr ReportFile::Format kLog{"--log-file", "a log", R"(^(warpcheck: |(error|warning)\[|=========))"};

}  // namespace

Output::Output(const Options& options)
    : options_(options),
      json_(options.files.json, kJson),
      sarif_(options.files.sarif, kSarif),
      html_(options.files.html, kHtml),
      coverage_(options.files.coverage, kCoverage),
      new_suppressions_(options.files.suppressions, kSuppressions),
      log_file_(options.files.log, kLog),
      is_terminal_(!log_file_.is_wanted() && isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb") {
  for (const std::string& path : options.suppression_files)
    std::ranges::move(read_suppressions(path), std::back_inserter(suppressions_));
  std::set<std::filesystem::path> paths;
  for (const ReportFile* file : {&json_, &sarif_, &html_, &coverage_, &new_suppressions_, &log_file_}) {
    if (file->is_wanted() && !file->is_stream() && !paths.insert(file->path()).second)
      throw std::runtime_error("two options would write " + file->path().string());
  }
  // The log is written as the findings come, so that it can be followed.
  if (log_file_.is_wanted())
    log_.open(log_file_.path(), log_file_.is_stream() ? std::ios::app : std::ios::trunc);
  if (!log_)
    throw std::system_error(errno, std::generic_category(), "cannot write " + log_file_.path().string());
}

bool Output::is_hidden(const Finding& finding) const {
  return (finding.kind == report::Kind::api_error && !options_.reports_api_errors) ||
         std::ranges::any_of(suppressions_,
                             [&](const Suppression& suppression) { return suppression.hides(finding); });
}

void Output::print(const std::string& text) {
  show_progress("");
  if (log_.is_open() && !(log_ << text << std::flush)) {
    note_unwritten(
        std::system_error(errno, std::generic_category(), "cannot write " + log_file_.path().string()));
    log_.close();
  }
  if (!log_.is_open()) std::cerr << text << std::flush;
}

void Output::show_progress(const std::string& text) {
  // Wrapping is turned off meanwhile, so that one line is all there is to clear.
  if (std::exchange(progress_, text) != text) std::cerr << fmt::format("\r\033[K\033[?7l{}\033[?7h\r", text);
}

void Output::show(const Finding& finding) {
  if (is_hidden(finding)) return;
  if (++shown_ > options_.print_limit && options_.print_limit != 0 &&
      finding.kind != report::Kind::unsupported)
    return;
  print((is_terminal_ && variable("NO_COLOR").empty() ? report::render_for_terminal(finding)
                                                      : report::render_text(finding)) +
        '\n');
  annotate(finding);
}

void Output::annotate(const Finding& finding) const {
  if (!is_hidden(finding) && variable("GITHUB_ACTIONS") == "true")
    std::cerr << report::render_annotation(finding);
}

void Output::note_unwritten(const std::exception& error) {
  std::cerr << "warpcheck: " << error.what() << '\n';
  has_lost_output_ = true;
}

// One file that cannot be written does not cost the others.
void Output::write(const ReportFile& file, const std::function<std::string()>& render) try {
  if (file.is_wanted()) file.write(render());
} catch (const std::system_error& error) {
  note_unwritten(error);
}

void Output::write_coverage(const report::Coverage& coverage) {
  write(coverage_, [&] { return report::render_lcov(coverage); });
}

int Output::finish(report::Report report, Circumstances circumstances) {
  const std::vector<Finding> findings = report.findings;
  const size_t suppressed =
      std::erase_if(report.findings, [&](const Finding& finding) { return is_hidden(finding); });
  const auto is_refusal_gap = [](const std::string& gap) { return gap.starts_with(report::kRefusalGap); };
  if (std::ranges::count(findings, report::Kind::unsupported, &Finding::kind) != 0 &&
      std::ranges::none_of(report.gaps, is_refusal_gap))
    report.gaps.emplace_back(report::kRefusalGap);
  for (const Suppression& suppression : suppressions_) {
    const auto hidden =
        std::ranges::count_if(findings, [&](const Finding& finding) { return suppression.hides(finding); });
    print(fmt::format("warpcheck: the suppression at {} {}\n", suppression.place,
                      hidden == 0 ? "is unused" : "hid " + counted(hidden, "finding")));
  }
  if (report.gpu) print(unchecked_kernels_of(*report.gpu));
  std::string summary = summary_of(report, options_);
  if (suppressed != 0) summary += fmt::format("; {} suppressed", suppressed);
  if (options_.print_limit != 0 && shown_ > options_.print_limit)
    summary += fmt::format("; {} not printed", shown_ - options_.print_limit);
  print(summary + '\n');
  write(json_, [&] { return report::render_json(report); });
  write(sarif_, [&] { return report::render_sarif(report, WARPCHECK_VERSION, options_.operands[0]); });
  write(html_, [&] { return report::render_html(report, summary); });
  // A run that never began knows of no findings, and must not empty the user's list of them.
  if (!circumstances.has_failed) write(new_suppressions_, [&] { return render_suppressions(findings); });
  circumstances.has_failed = circumstances.has_failed || has_lost_output_;
  return status_of(report, options_, circumstances);
}

}  // namespace warpcheck::cli
