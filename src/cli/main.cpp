#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/output.hpp"
#include "cli/program.hpp"
#include "cli/selftest.hpp"
#include "report/explanations.hpp"
#include "report/journal.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

std::string progress_in(const Scratch& scratch) {
  std::string line;
  std::getline(std::ifstream(scratch.path() / report::kProgressFile), line);
  return line;
}

std::string remarks_on(const report::Selection& selection, const Ending& ending) {
  const bool selects =
      !selection.kernels.empty() || !selection.excluded_kernels.empty() ||
      (selection.launches_per_kernel | selection.skipped_launches | selection.launches) != 0 ||
      selection.parent_process != 0;
  std::string remarks = selects ? "; only the selected launches were checked" : "";
  if (ending.signal != 0) {
    const char* name = sigabbrev_np(ending.signal);
    remarks += "; the program was ended by " +
               (name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", ending.signal));
  }
  return remarks;
}

int check(Options options) {
  Output output(options);
  const Scratch scratch;
  options.settings.shows_progress = output.is_terminal();
  report::write_settings(scratch.path(), options.settings);
  report::JournalReader journal(scratch.path(),
                                [&](const report::Finding& finding) { output.show(finding); });
  Ending ending;
  try {
    options.operands[0] = prepare_program(options.operands[0], options.settings.arch, scratch);
    ending = run_process(options.operands, device_environment(scratch), [&] {
      journal.poll();
      if (output.is_terminal()) output.show_progress(progress_in(scratch));
    });
  } catch (const std::runtime_error& error) {
    journal.add({.kind = report::Kind::unsupported, .message = error.what()});
  }
  journal.finish();

  if (options.settings.counts_executions) {
    const report::Coverage coverage = report::load_coverage(scratch.path());
    output.write_coverage(coverage);
    if (options.shows_statistics)
      output.print("warpcheck: " + report::counted(coverage.instructions, "thread-instruction") + '\n');
    if (!options.files.coverage.empty() && coverage.files.empty()) {
      output.print(
          "warpcheck: there is no coverage; it needs a program that is built with -lineinfo or -G, and that "
          "exits normally\n");
    }
  }
  return output.finish(journal.collection().findings(), journal.count(report::Counter::launches),
                       remarks_on(options.settings.selection, ending), ending.status);
}

report::Report read_report(const std::string& path) try {
  std::ifstream file(path);
  if (!file) throw std::system_error(errno, std::generic_category());
  return report::parse_json(file);
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read the report " + path + ": " + error.what());
}

int merge(const Options& options) {
  if (!options.files.coverage.empty())
    throw std::runtime_error("reports hold no coverage; merge that with `lcov --add-tracefile`");
  report::Collection all;
  std::map<size_t, std::vector<std::string>> sources;
  uint64_t launches = 0;
  for (const std::string& path : options.operands) {
    report::Report part = read_report(path);
    launches += part.launches;
    for (report::Finding& finding : part.findings) sources[all.add(std::move(finding))].push_back(path);
  }
  Output output(options);
  std::vector<report::Finding> findings = all.findings();
  for (const auto& [place, paths] : sources) {
    if (options.operands.size() > 1)
      findings[place].notes.push_back(fmt::format("reported in {}", fmt::join(paths, ", ")));
    output.show(findings[place]);
  }
  return output.finish(findings, launches, "", 0);
}

int explain(const std::vector<std::string>& names) {
  for (const report::Kind kind : names.empty() ? report::all_kinds() : std::vector<report::Kind>()) {
    fmt::print("{:19} {}\n", name_of(kind), explanation_of(kind).meaning);
  }
  for (const std::string& name : names) {
    const auto kind = report::kind_named(name);
    if (!kind)
      throw std::runtime_error("there is no kind of finding called " + name +
                               "; `warpcheck explain` lists them");
    const auto [meaning, remedy, example] = explanation_of(*kind);
    fmt::print("{}: {}\n\n{}\n\n{}\n", name, meaning, remedy, example);
  }
  return 0;
}

}  // namespace
}  // namespace warpcheck::cli

int main(int argc, char** argv) try {
  using namespace warpcheck::cli;
  const auto parsed = parse_options({argv + 1, argv + argc});
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& options = std::get<Options>(parsed);
  if (options.job == Options::Job::selftest) return run_selftest(options.selftest, options.settings);
  return options.job == Options::Job::check   ? check(options)
         : options.job == Options::Job::merge ? merge(options)
                                              : explain(options.operands);
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpcheck: %s\n", error.what());
  return warpcheck::report::kUncheckedStatus;
}
