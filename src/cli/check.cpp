#include "cli/check.hpp"

#include <cstring>

#include <fmt/format.h>

#include "cli/gpu.hpp"
#include "cli/output.hpp"
#include "cli/program.hpp"
#include "cli/watchdog.hpp"
#include "report/gpu_notes.hpp"
#include "report/journal.hpp"
#include "report/printed_by_tests.hpp"
#include "report/processes.hpp"
#include "report/races.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

using report::counted;
using report::Counter;

std::string name_of_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::vector<std::string> filter_command(const Options& options) {
  if (options.suppression_files.empty() && options.reports_api_errors) return {};
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), "merge",
                                   "--report-api-errors", options.reports_api_errors ? "all" : "no"};
  for (const std::string& file : options.suppression_files)
    command.insert(command.end(), {"--suppressions", std::filesystem::absolute(file)});
  return command;
}

class CheckedRun {
 public:
  explicit CheckedRun(const Options& options)
      : options_(options),
        output_(options),
        journal_(scratch_.path(), [this](const report::Finding& finding) { take(finding); }) {}

  int run() {
    try {
      run_program();
    } catch (const std::runtime_error& error) {
      note_failure(error.what());
    }
    note_processes_left();
    journal_.finish();
    note_work_left();
    if (options_.settings.counts_executions) options_.is_on_gpu ? report_checks() : report_counts();
    report_.findings = journal_.collection().findings();
    for (size_t index = 0; index < seeds_.size(); ++index) add_replay(report_.findings[index], seeds_[index]);
    show_the_rest();
    report_.launches = journal_.count(Counter::launches);
    report_.unselected_launches = journal_.count(Counter::unselected_launches);
    report_.excused_races = journal_.count(Counter::excused_races);
    if (options_.is_on_gpu) add_gpu_run(report_, options_.settings, scratch_.path());
    return output_.finish(std::move(report_), circumstances_);
  }

 private:
  void run_program() {
    std::vector<std::string> command = options_.operands;
    const int arch = options_.is_on_gpu ? architecture_of_gpu() : options_.settings.arch;
    if (command[0].ends_with(".cu")) command[0] = compile(command[0], arch, scratch_);
    if (const std::optional<report::Finding> refusal = refusal_of(command[0])) {
      journal_.add(*refusal);
      return;
    }
    adopt_orphans();
    for (unsigned schedule = 0; schedule < options_.schedules; ++schedule) {
      run_schedule(command, options_.settings.seed ^ schedule);
      if (circumstances_.ending.signal != 0 || is_refused()) break;
    }
  }

  // The first status that is not 0 stands, unless a signal comes later.
  void run_schedule(const std::vector<std::string>& command, uint64_t seed) {
    report::Settings settings = options_.settings;
    settings.seed = seed_ = seed;
    settings.shows_progress = output_.is_terminal();
    settings.filter_command = filter_command(options_);
    report::write_settings(scratch_.path(), settings);
    const Ending ending = run_watched(command);
    if (circumstances_.ending.status == 0 || ending.signal != 0) circumstances_.ending = ending;
    // What the program has just put in the background may be about to use CUDA. A daemon may also run for
    // good.
    if (circumstances_.ending.signal == 0 && !wait_for_orphans(std::chrono::seconds(2)))
      output_.print(
          "warpcheck: the program left processes running, and nothing that they do later is checked\n");
    journal_.poll();
  }

  void take(report::Finding finding) {
    seeds_.push_back(seed_);
    add_replay(finding, seed_);
    // A later launch may show that a race is wider, and so needs another remedy.
    const bool waits = report::width_of(finding) == report::RaceWidth::lanes ||
                       (finding.severity == report::Severity::error && printed_by_tests_.are_expected());
    shown_widths_.push_back(waits ? std::nullopt : std::optional(report::width_of(finding)));
    if (!waits) show(finding);
  }

  // A test has shown its own findings.
  void show(const report::Finding& finding) {
    const bool is_printed = finding.details.contains("test") ||
                            (options_.files.log.empty() && printed_by_tests_.contains(finding));
    is_printed ? output_.annotate(finding) : output_.show(finding);
  }

  void show_the_rest() {
    printed_by_tests_.load();
    for (size_t index = 0; index < shown_widths_.size(); ++index) {
      const report::Finding& finding = report_.findings[index];
      if (shown_widths_[index] != report::width_of(finding)) show(finding);
    }
  }

  void add_replay(report::Finding& finding, uint64_t seed) const {
    if (options_.schedules == 1 || finding.kind == report::Kind::unsupported) return;
    finding.details["seed"] = static_cast<int64_t>(seed);
    finding.notes.push_back(
        fmt::format("to see it again, run with --seed {} --threads {}", seed, options_.settings.threads));
  }

  Ending run_watched(const std::vector<std::string>& command) {
    Process program(command, options_.is_on_gpu ? gpu_environment(scratch_) : device_environment(scratch_));
    const Watchdog watchdog(program.id(), scratch_.path());
    return program.wait([&] {
      journal_.poll();
      if (output_.is_terminal()) output_.show_progress(progress());
    });
  }

  std::string progress() const {
    std::string line;
    std::getline(std::ifstream(scratch_.path() / report::kProgressFile), line);
    return line;
  }

  void note_failure(std::string gap) {
    report_.gaps.push_back(std::move(gap));
    circumstances_.has_failed = true;
  }

  void note_unchecked_work(std::string gap) {
    report_.gaps.push_back(std::move(gap));
    circumstances_.has_left_work = true;
  }

  // A program may expect its child to crash, as a death test does, so that alone does not change the status.
  void note_processes_left() {
    const std::vector<report::LeftProcess> left = report::processes_left_in(scratch_.path());
    const size_t running = std::ranges::count(left, true, &report::LeftProcess::is_running);
    end_device_users(scratch_.path());
    if (circumstances_.ending.signal != 0) {
      report_.gaps.push_back("the program was ended by " + name_of_signal(circumstances_.ending.signal));
    } else if (left.size() > running) {
      report_.gaps.push_back(counted(left.size() - running, "process", "processes") +
                             " that used CUDA crashed or got killed");
    }
    if (running != 0)
      note_unchecked_work("the program left " + counted(running, "CUDA process", "CUDA processes") +
                          " running");
  }

  void note_work_left() {
    if (const uint64_t launches = journal_.count(Counter::unfinished_launches);
        launches != 0 && !is_refused())
      note_unchecked_work(counted(launches, "launch", "launches") + " never finished");
    if (const uint64_t launches = journal_.count(Counter::launches_cut_short))
      note_unchecked_work(counted(launches, "launch was", "launches were") + " cut short");
    if (journal_.count(Counter::lost_records) != 0)
      note_failure("findings were lost, because they could not be written under " +
                   scratch_.path().parent_path().string());
  }

  bool is_refused() const { return journal_.collection().contains(report::Kind::unsupported); }

  void report_checks() {
    for (const std::string& line : report::read_statistics(scratch_.path()))
      output_.print("warpcheck: " + line + '\n');
  }

  void report_counts() {
    if (options_.shows_statistics)
      output_.print(
          "warpcheck: " + counted(journal_.count(Counter::thread_instructions), "thread-instruction") + '\n');
    if (!options_.settings.saves_coverage || circumstances_.has_failed) return;
    const report::Coverage coverage = report::load_coverage(scratch_.path());
    output_.write_coverage(coverage);
    if (coverage.files.empty()) {
      output_.print(
          "warpcheck: there is no coverage; it needs a program that is built with -lineinfo or -G, and that "
          "exits normally\n");
    }
  }

  const Options& options_;
  Output output_;
  const Scratch scratch_;
  report::JournalReader journal_;
  report::PrintedByTests printed_by_tests_{scratch_.path()};
  report::Report report_;
  Circumstances circumstances_;
  uint64_t seed_ = 0;
  std::vector<uint64_t> seeds_;  // For each finding, that of the schedule which first gave it.
  std::vector<std::optional<report::RaceWidth>>
      shown_widths_;  // For each finding, unless it has not been shown.
};

}  // namespace

int check(const Options& options) { return CheckedRun(options).run(); }

}  // namespace warpcheck::cli
