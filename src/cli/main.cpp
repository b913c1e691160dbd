#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "cli/options.hpp"
#include "cli/program.hpp"
#include "report/journal.hpp"
#include "report/json.hpp"
#include "report/sarif.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

using report::counted;
using report::Severity;

void write_file(const std::string& path, const std::string& text, std::ios::openmode mode = std::ios::trunc) {
  if (!path.empty() && !(std::ofstream(path, mode) << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

std::string summary_of(const report::JournalReader& journal, const Ending& ending) {
  const report::Collection& findings = journal.collection();
  const size_t errors = findings.count(Severity::error);
  const size_t warnings = findings.count(Severity::warning);
  std::string summary =
      fmt::format("warpcheck: {}{} in {}", errors == 0 ? "no errors" : counted(errors, "error"),
                  warnings == 0 ? "" : " and " + counted(warnings, "warning"),
                  counted(journal.launches(), "launch", "launches"));
  if (findings.contains(report::Kind::unsupported)) summary += "; the run was not fully checked";
  if (ending.signal != 0)
    summary += fmt::format("; the program was ended by SIG{}", sigabbrev_np(ending.signal));
  return summary;
}

int check(Options options) {
  // A report that cannot be written is found out before the run, and an old one is not lost meanwhile.
  for (const std::string& file : {options.json_file, options.sarif_file}) write_file(file, "", std::ios::app);
  const Scratch scratch;
  report::write_settings(scratch.path(), options.settings);
  report::JournalReader journal(scratch.path(), [](const report::Finding& finding) {
    fmt::print(stderr, "{}\n", report::render_text(finding));
  });
  Ending ending;
  try {
    options.command[0] = prepare_program(options.command[0], options.settings.arch, scratch);
    ending = run_process(options.command, device_environment(scratch), [&] { journal.poll(); });
  } catch (const std::runtime_error& error) {
    journal.add({.kind = report::Kind::unsupported, .message = error.what()});
  }
  journal.finish();

  const report::Collection& findings = journal.collection();
  fmt::print(stderr, "{}\n", summary_of(journal, ending));
  write_file(options.json_file, report::render_json(findings.findings(), journal.launches()));
  write_file(options.sarif_file, report::render_sarif(findings.findings(), WARPCHECK_VERSION));
  if (findings.contains(report::Kind::unsupported)) return report::kUncheckedStatus;
  return findings.count(Severity::error) != 0 && options.error_status != 0 ? options.error_status
                                                                           : ending.status;
}

}  // namespace
}  // namespace warpcheck::cli

int main(int argc, char** argv) try {
  auto parsed = warpcheck::cli::parse_options(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return warpcheck::cli::check(std::get<warpcheck::cli::Options>(std::move(parsed)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpcheck: %s\n", error.what());
  return warpcheck::report::kUncheckedStatus;
}
