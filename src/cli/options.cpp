#include "cli/options.hpp"

#include <sched.h>

#include <CLI/CLI.hpp>

#include "report/journal.hpp"

namespace warpcheck::cli {
namespace {

constexpr const char* kExamples = R"(Options come before the program. What follows it is the program's.

Examples:
  nvcc -g -lineinfo app.cu -o app && warpcheck ./app 1009
  warpcheck app.cu 1009                compile, then check
  warpcheck --json report.json ctest   check every program that a command starts

Exit status: 1 with an error finding, 125 if the run could not be checked, and otherwise the program's.)";

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void add_checks(CLI::App& app, report::Settings& settings) {
  const auto choose = [&](const std::vector<std::string>& checks) {
    settings.checks_init = std::ranges::count(checks, "init") != 0;
    settings.checks_races = std::ranges::count(checks, "race") != 0;
    settings.checks_sync = std::ranges::count(checks, "sync") != 0;
  };
  app.add_option_function<std::vector<std::string>>(
         "--check", choose, "Any of memory,init,race,sync; all by default, and memory always")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->check(CLI::IsMember({"memory", "init", "race", "sync"}).description(""));
  app.add_flag("--leak-check", settings.checks_leaks, "Report allocations that are never freed");
  app.add_flag("--nan-check", settings.checks_floats,
               "Report instructions that make a NaN or an infinity from finite operands");
  app.add_flag("--strict-volatile", settings.is_volatile_strict,
               "Count volatile accesses as plain ones, not as relaxed atomics");
  app.add_option("--timeout", settings.timeout_seconds,
                 "End a launch that runs longer, and report where its threads are")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber.description(""));
}

void add_device(CLI::App& app, report::Settings& settings) {
  app.add_option("--threads", settings.threads, "Worker threads; all cores by default")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option("--seed", settings.seed, "Vary the schedule; with one worker a seed replays exactly")
      ->type_name("N");
  app.add_option("--devices", settings.devices, "How many devices the program sees")
      ->type_name("N")
      ->check(CLI::Range(1, report::kMostDevices).description(""));
  const std::map<std::string, int> cards{{"sm_75", 75}, {"sm_80", 80},   {"sm_86", 86},  {"sm_89", 89},
                                         {"sm_90", 90}, {"sm_100", 100}, {"sm_120", 120}};
  app.add_option("--arch", settings.arch,
                 "The card to imitate, such as sm_86; by default the lowest that the PTX needs")
      ->type_name("ARCH")
      ->transform(CLI::CheckedTransformer(cards).description(""));
}

}  // namespace

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
  Options options{.settings = {.threads = usable_cores()}};
  CLI::App app(
      "Runs a CUDA program on a checking CPU device, with no GPU, and reports the faults in its kernels.",
      "warpcheck");
  app.footer(kExamples);
  app.set_version_flag("--version", "warpcheck " WARPCHECK_VERSION);
  add_checks(app, options.settings);
  add_device(app, options.settings);
  app.add_option("--json", options.json_file, "Write the report as JSON")->type_name("FILE");
  app.add_option("--sarif", options.sarif_file, "Write the report as SARIF")->type_name("FILE");
  app.add_option("--error-exitcode", options.error_status,
                 "The status when there is an error finding; 0 keeps the program's own")
      ->type_name("N")
      ->check(CLI::Range(0, 255).description(""));
  app.prefix_command();
  try {
    app.parse(argc, argv);
    options.command = app.remaining();
    if (!options.command.empty() && options.command[0] == "--")
      options.command.erase(options.command.begin());
    if (options.command.empty()) throw CLI::RequiredError("A program to check");
    if (options.command[0].starts_with('-')) throw CLI::ExtrasError({options.command[0]});
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : report::kUncheckedStatus;
  }
  return options;
}

}  // namespace warpcheck::cli
