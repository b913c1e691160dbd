#include "cli/options.hpp"

#include <sched.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "report/journal.hpp"
#include "report/names.hpp"
#include "report/pattern.hpp"
#include "selftest/categories.hpp"

namespace warpcheck::cli {
namespace {

constexpr const char* kExamples =
    R"(Options come before the program. What follows it is the program's. In the name of a file to
write, %p is the process id and %q{VAR} a variable. compute-sanitizer's usual options work too.

Examples:
  nvcc -g -lineinfo app.cu -o app && warpcheck ./app 1009
  warpcheck app.cu 1009                compile, then check
  warpcheck --gpu ./app                on a GPU, at full size: bad accesses
  warpcheck python test.py             Triton, PyTorch and other Python frameworks
  warpcheck --json report.json ctest   check every program that a command starts
  warpcheck merge a.json b.json        fold several reports into one
  warpcheck explain data-race          what a kind of finding means, and the usual fix
  warpcheck selftest                   is it the kernel or the device? tests every device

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
               "Report the instructions that first make a NaN or an infinity");
  app.add_flag("--strict", settings.is_strict, "Report the races that are otherwise excused");
  app.add_flag("--strict-volatile", settings.is_volatile_strict,
               "Count volatile accesses as plain ones, not as relaxed atomics");
  app.add_option("--timeout", settings.timeout_seconds,
                 "End a launch that runs longer, and report where its threads are")
      ->type_name("SECONDS")
      ->check([](const std::string& text) {
        return CLI::PositiveNumber(text).empty()
                   ? ""
                   : "give a number of seconds with no unit, such as 5 or 0.5, and not " + text;
      });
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
  app.add_option_function<uint64_t>(
         "--device-memory", [&](uint64_t megabytes) { settings.device_memory = megabytes << 20; },
         "The memory of each device; by default the imitated card's")
      ->type_name("MB")
      ->check(CLI::Range(1, 1 << 20).description(""));
  std::map<std::string, int> cards;
  for (const int arch : {75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121})
    cards["sm_" + std::to_string(arch)] = arch;
  app.add_option("--arch", settings.arch,
                 "The card to imitate, such as sm_86; by default the lowest that the PTX needs")
      ->type_name("ARCH")
      ->transform(CLI::CheckedTransformer(cards).description(""));
}

// A regular expression, or compute-sanitizer's kne=NAME,kns=PART or regex=EXPRESSION.
void add_patterns(std::vector<std::string>& patterns, const std::vector<std::string>& filters) {
  using report::Pattern;
  for (std::string filter : filters) {
    while (!filter.empty()) {
      const std::string key = filter.substr(0, filter.find('=') + 1);
      const bool is_whole = key == "kne=" || key == "kernel_name=";
      const bool is_literal = is_whole || key == "kns=" || key == "kernel_substring=";
      const size_t end = is_literal ? std::min(filter.find(','), filter.size()) : filter.size();
      const std::string value = filter.substr(0, end).substr(is_literal || key == "regex=" ? key.size() : 0);
      patterns.push_back(is_whole     ? '^' + Pattern::quoted(value) + '$'
                         : is_literal ? Pattern::quoted(value)
                                      : value);
      const Pattern checked(patterns.back());
      filter.erase(0, end + 1);
    }
  }
}

void add_selection(CLI::App& app, report::Selection& selection) {
  const auto add = [&](const char* name, std::vector<std::string>& patterns, const char* help) {
    app.add_option_function<std::vector<std::string>>(
           name, [&](const auto& filters) { add_patterns(patterns, filters); }, help)
        ->allow_extra_args(false)
        ->type_name("PATTERN");
  };
  add("--kernel-name", selection.kernels, "Check only the kernels that match; the others still run");
  add("--kernel-name-exclude", selection.excluded_kernels, "Do not check the kernels that match");
  app.add_option("--launches-per-kernel", selection.launches_per_kernel,
                 "Check only the first launches of each kernel")
      ->type_name("N");
}

void add_reports(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, std::string& file, const char* help) {
    app.add_option(name, file, help)->type_name("FILE");
  };
  add("--json", options.files.json, "Write the report as JSON");
  add("--sarif", options.files.sarif, "Write the report as SARIF");
  add("--html", options.files.html, "Write the report as one HTML page");
  add("--coverage", options.files.coverage, "Write line and branch counts of device code, in lcov's format");
  add("--log-file", options.files.log, "Write the text report here, and not to standard error");
  add("--write-suppressions", options.files.suppressions,
      "Write suppressions that would hide this run's findings");
  app.add_option("--suppressions", options.suppression_files, "Hide the findings that a file lists")
      ->allow_extra_args(false)
      ->type_name("FILE");
  app.add_option("--print-limit", options.print_limit, "Print only the first findings; 0 for all")
      ->type_name("N");
  app.add_flag_callback(
      "--full-stacks",
      [&] {
        options.settings.shows_all = true;
        report::show_all();
      },
      "Show the frames in libraries' code too, and names in full");
  app.add_flag("--statistics", options.shows_statistics,
               "Count the instructions that kernels run, or with --gpu the checks that they need");
  app.add_flag("--require-launch", options.requires_launch, "End with status 125 if no launch was checked");
  app.add_option("--error-exitcode", options.error_status,
                 "The status when there is an error finding; 0 keeps the program's own")
      ->type_name("N")
      ->check(CLI::Range(0, 255).description(""));
}

// So that a command line of compute-sanitizer's works with only the command's name changed.
void add_sanitizer_options(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, const std::vector<std::string>& choices,
                       const std::function<void(const std::string&)>& take) {
    app.add_option_function<std::string>(name, take)
        ->check(CLI::IsMember(choices, CLI::ignore_case))
        ->transform(CLI::detail::to_lower)
        ->group("");
  };
  report::Settings& settings = options.settings;
  add("--tool", {"memcheck", "initcheck", "racecheck", "synccheck"}, [&](const std::string& tool) {
    settings.checks_init = tool == "initcheck";
    settings.checks_races = tool == "racecheck";
    settings.checks_sync = tool == "synccheck";
    // Its memcheck finds allocations used out of stream order, which is a kind of race here.
    const CLI::Option* ordered = app.get_option("--track-stream-ordered-races");
    if (!ordered->empty() && ordered->results().back() != "no") settings.checks_races = true;
  });
  add("--target-processes", {"all", "application-only"},
      [&](const std::string& which) { settings.selection.parent_process = which == "all" ? 0 : getpid(); });
  add("--report-api-errors", {"all", "explicit", "no"},
      [&](const std::string& which) { options.reports_api_errors = which != "no"; });
  app.add_option("-c,--launch-count", settings.selection.launches)->group("");
  app.add_option("-s,--launch-skip", settings.selection.skipped_launches)->group("");
  for (const char* name : {"--backtrace-short",
                           "--check-api-memory-access",
                           "--check-device-heap",
                           "--check-exit-code",
                           "--demangle",
                           "--destroy-on-device-error",
                           "--force-synchronization-limit",
                           "--launch-timeout",
                           "--max-connections",
                           "--num-callers-device",
                           "--num-callers-host",
                           "--num-cuda-barriers",
                           "--nvtx",
                           "--padding",
                           "--port",
                           "--prefix",
                           "--print-level",
                           "--racecheck-detect-level",
                           "--racecheck-memcpy-async",
                           "--racecheck-num-workers",
                           "--racecheck-report",
                           "--require-cuda-init",
                           "--show-backtrace",
                           "--strip-paths",
                           "--track-stream-ordered-races"}) {
    app.add_option(name)->group("");
  }
  for (const char* name : {"--force-blocking-launches", "--ignore-getprocaddress-notfound", "--kill",
                           "--print-session-details", "-q,--quiet"}) {
    app.add_flag(name)->group("");
  }
}

// compute-sanitizer lets its flags take a value as the next word, which would here be taken for the program.
void fold_flag_values(std::vector<std::string>& arguments, const CLI::App& app) {
  for (size_t at = 0; at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "--";
       ++at) {
    const CLI::Option* option = app.get_option_no_throw(arguments[at]);
    const bool is_leak_check = arguments[at] == "--leak-check";
    const std::string next = at + 1 < arguments.size() ? arguments[at + 1] : "";
    if (option != nullptr && option->get_expected_min() > 0) {
      ++at;
    } else if (option != nullptr && (is_leak_check || option->get_group().empty()) &&
               (next == "no" || next == (is_leak_check ? "full" : "yes"))) {
      arguments[at] += '=' + next;
      arguments.erase(arguments.begin() + static_cast<ptrdiff_t>(at) + 1);
    }
    if (at < arguments.size() && arguments[at] == "--leak-check=full") arguments[at] = "--leak-check";
  }
}

void fit_to_gpu(report::Settings& settings, const CLI::App& app) {
  for (const char* name : {"--leak-check", "--nan-check", "--timeout", "--coverage", "--schedules",
                           "--devices", "--device-memory", "--arch", "--track-stream-ordered-races"}) {
    const CLI::Option* option = app.get_option(name);
    if (!option->empty() && option->results().back() != "no")
      throw CLI::ValidationError(std::string(name) + " needs the CPU device, and cannot be used with --gpu");
  }
  if (app.count("--check") + app.count("--tool") == 0)
    settings.checks_init = settings.checks_races = settings.checks_sync = false;
}

std::variant<Options, int> parse_selftest(Options options, const std::vector<std::string>& arguments) {
  options.job = Options::Job::selftest;
  SelftestOptions& chosen = options.selftest;
  CLI::App app(
      "Tests ids, sizes, barriers and atomics on every OpenCL device, every CUDA GPU and the CPU device.",
      "warpcheck selftest");
  app.add_option("--device", chosen.devices, "Test only the devices whose heading matches")
      ->type_name("PATTERN");
  app.add_flag("--strict", chosen.is_strict, "Also check the group size that a driver picks when given none");
  app.add_option("--timeout", chosen.timeout_seconds, "Fail a device that takes longer")
      ->type_name("SECONDS")
      ->capture_default_str()
      ->check(CLI::Range(1e-6, 1e6).description(""));
  const std::vector<std::string> names(selftest::kCategoryNames.begin(), selftest::kCategoryNames.end());
  std::vector<std::string> faults;
  app.add_option("--inject", faults, "Make these categories fail, to see that they can")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST")
      ->check(CLI::IsMember(names).description(""));
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : report::kUncheckedStatus;
  }
  for (const std::string& fault : faults)
    chosen.faults |= 1U << (std::ranges::find(names, fault) - names.begin());
  return options;
}

}  // namespace

std::variant<Options, int> parse_options(std::vector<std::string> arguments) {
  Options options{.settings = {.threads = usable_cores()}};
  if (!arguments.empty() && arguments[0] == "selftest") return parse_selftest(std::move(options), arguments);
  CLI::App app(
      "Runs a CUDA program on a checking CPU device, with no GPU, or on a GPU with --gpu, and reports the "
      "faults in its kernels.",
      "warpcheck");
  app.footer(kExamples);
  app.set_version_flag("--version", "warpcheck " WARPCHECK_VERSION);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.option_defaults()->group("Checks");
  add_checks(app, options.settings);
  add_selection(app, options.settings.selection);
  app.option_defaults()->group("Device");
  app.add_flag("--gpu", options.is_on_gpu,
               "Run on the machine's GPU. It checks memory, and samples blocks for any other --check");
  add_device(app, options.settings);
  app.add_option("--schedules", options.schedules,
                 "Run the program under this many seeds, and merge the findings")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  app.option_defaults()->group("Reports");
  add_reports(app, options);
  add_sanitizer_options(app, options);
  for (const char* name : {"--check", "--kernel-name", "--kernel-name-exclude", "--suppressions"})
    app.get_option(name)->take_all();
  if (!arguments.empty() && (arguments[0] == "merge" || arguments[0] == "explain")) {
    options.job = arguments[0] == "merge" ? Options::Job::merge : Options::Job::explain;
    arguments.erase(arguments.begin());
    app.add_option("operands", options.operands)->take_all()->required(options.job == Options::Job::merge);
  } else {
    app.prefix_command();
  }
  try {
    fold_flag_values(arguments, app);
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    if (options.job != Options::Job::check) return options;
    options.operands = app.remaining();
    if (!options.operands.empty() && options.operands[0] == "--")
      options.operands.erase(options.operands.begin());
    if (options.operands.empty()) throw CLI::RequiredError("A program to check");
    if (options.operands[0].starts_with('-')) throw CLI::ExtrasError({options.operands[0]});
    if (options.is_on_gpu) fit_to_gpu(options.settings, app);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : report::kUncheckedStatus;
  }
  // Only with one worker does a seed decide the schedule.
  if (options.schedules > 1 && app.count("--threads") == 0) options.settings.threads = 1;
  options.settings.saves_coverage = !options.files.coverage.empty();
  options.settings.counts_executions = options.shows_statistics || options.settings.saves_coverage;
  return options;
}

}  // namespace warpcheck::cli
