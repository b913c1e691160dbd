#include "cli/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include <fmt/format.h>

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

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

// The ranks of a parallel job share a command line, so a name with no pattern is given the rank.
std::string expanded(const std::string& pattern) {
  std::string name;
  bool has_pattern = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t close = rest.find('}');
    const size_t length = rest.starts_with("%q{") && close != std::string_view::npos ? close + 1
                          : rest.starts_with("%p") || rest.starts_with("%%")         ? 2
                                                                                     : 1;
    name += length > 2               ? variable(std::string(rest.substr(3, close - 3)))
            : rest.starts_with("%p") ? std::to_string(getpid())
                                     : std::string(1, rest[0]);
    has_pattern = has_pattern || (length > 1 && rest[1] != '%');
    rest.remove_prefix(length);
  }
  const std::vector<report::Rank> rank = report::own_rank();
  std::filesystem::path path = name;
  if (rank.empty() || has_pattern || name.empty() || name.starts_with("/dev/")) return name;
  return path.replace_extension(fmt::format("rank{}{}", rank[0].number, path.extension().native()));
}

void write_file(const std::string& path, const std::function<std::string()>& text,
                std::ios::openmode mode = std::ios::trunc) {
  if (!path.empty() && !(std::ofstream(path, mode) << text() << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

}  // namespace

Output::Output(const Options& options)
    : options_(options),
      files_(options.files),
      is_terminal_(files_.log.empty() && isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb") {
  for (const std::string& path : options.suppression_files)
    std::ranges::move(read_suppressions(path), std::back_inserter(suppressions_));
  for (std::string* path :
       {&files_.json, &files_.sarif, &files_.html, &files_.coverage, &files_.suppressions, &files_.log}) {
    *path = expanded(*path);
    write_file(*path, [] { return ""; }, std::ios::app);
  }
  if (!files_.log.empty()) log_.open(files_.log);
}

bool Output::is_hidden(const Finding& finding) const {
  return (finding.kind == report::Kind::api_error && !options_.reports_api_errors) ||
         std::ranges::any_of(suppressions_,
                             [&](const Suppression& suppression) { return suppression.hides(finding); });
}

void Output::print(const std::string& text) {
  show_progress("");
  (log_.is_open() ? log_ : std::cerr) << text << std::flush;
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
  if (variable("GITHUB_ACTIONS") == "true") std::cerr << report::render_annotation(finding);
}

void Output::write_coverage(const report::Coverage& coverage) const {
  write_file(files_.coverage, [&] { return report::render_lcov(coverage); });
}

int Output::finish(std::span<const Finding> findings, uint64_t launches, std::string remarks,
                   int program_status) {
  std::vector<Finding> kept;
  std::ranges::copy_if(findings, std::back_inserter(kept),
                       [&](const Finding& finding) { return !is_hidden(finding); });
  for (const Suppression& suppression : suppressions_) {
    const auto hidden =
        std::ranges::count_if(findings, [&](const Finding& finding) { return suppression.hides(finding); });
    print(fmt::format("warpcheck: the suppression at {} {}\n", suppression.place,
                      hidden == 0 ? "is unused" : "hid " + counted(hidden, "finding")));
  }
  const size_t errors = std::ranges::count(kept, report::Severity::error, &Finding::severity);
  const bool is_unchecked = std::ranges::count(kept, report::Kind::unsupported, &Finding::kind) != 0;
  if (is_unchecked) remarks.insert(0, "; the run was not fully checked");
  if (kept.size() != findings.size())
    remarks += fmt::format("; {} suppressed", findings.size() - kept.size());
  if (options_.print_limit != 0 && shown_ > options_.print_limit)
    remarks += fmt::format("; {} not printed", shown_ - options_.print_limit);
  const std::string summary =
      fmt::format("warpcheck: {}{} in {}{}", errors == 0 ? "no errors" : counted(errors, "error"),
                  kept.size() == errors ? "" : " and " + counted(kept.size() - errors, "warning"),
                  counted(launches, "launch", "launches"), remarks);
  print(summary + '\n');
  write_file(files_.json, [&] { return report::render_json(kept, launches); });
  write_file(files_.sarif, [&] { return report::render_sarif(kept, WARPCHECK_VERSION); });
  write_file(files_.html, [&] { return report::render_html(kept, summary); });
  write_file(files_.suppressions, [&] { return render_suppressions(findings); });
  if (is_unchecked) return report::kUncheckedStatus;
  return errors != 0 && options_.error_status != 0 ? options_.error_status : program_status;
}

}  // namespace warpcheck::cli
