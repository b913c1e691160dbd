#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/check.hpp"
#include "cli/output.hpp"
#include "cli/selftest.hpp"
#include "report/explanations.hpp"
#include "report/gpu_notes.hpp"
#include "report/journal.hpp"
#include "report/json.hpp"

namespace warpcheck::cli {
namespace {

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
  report::Report merged;
  for (const std::string& path : options.operands) {
    report::Report part = read_report(path);
    merged.launches += part.launches;
    merged.unselected_launches += part.unselected_launches;
    merged.excused_races += part.excused_races;
    if (part.gpu) add_to(merged.gpu ? *merged.gpu : merged.gpu.emplace(), *part.gpu);
    for (const std::string& gap : part.gaps)
      merged.gaps.push_back(options.operands.size() > 1 ? fmt::format("{}, in {}", gap, path) : gap);
    for (report::Finding& finding : part.findings) sources[all.add(std::move(finding))].push_back(path);
  }
  Output output(options);
  std::vector<report::Finding>& findings = merged.findings = all.findings();
  for (const auto& [place, paths] : sources) {
    if (options.operands.size() > 1)
      findings[place].notes.push_back(fmt::format("reported in {}", fmt::join(paths, ", ")));
    output.show(findings[place]);
  }
  return output.finish(merged, {.has_left_work = !merged.is_complete()});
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
  // A closed pipe or a full quota then fails one write, and the reports are still written. Unlike ignoring
  // the signals, handling them is not inherited by the program.
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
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
