#include "cli/selftest.hpp"

#include <csignal>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "cli/program.hpp"
#include "report/journal.hpp"
#include "report/pattern.hpp"
#include "report/text.hpp"
#include "selftest/categories.hpp"

namespace warpcheck::cli {
namespace {

constexpr int kCannotLoadStatus = 127;
constexpr const char* kCpuDevice = "CPU device";

struct Interrupted {
  int status;
};

class Selftest {
 public:
  explicit Selftest(const SelftestOptions& options) : options_(options), wanted_(options.devices) {}

  void test_each(const std::string& language, const char* program_name) {
    const std::string program = helper_path(program_name);
    if (!is_built(language, program)) return;
    const Scratch scratch;
    const std::string list = scratch.path() / "devices";
    const Ending ending = run({program, seconds(), list});
    std::vector<std::string> lines;
    std::ifstream file(list);
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    if (ending.status == selftest::kNoDeviceStatus) return skip(language, lines.at(0));
    if (ending.status == kCannotLoadStatus) return skip(language, "its library cannot be loaded");
    if (ending.status != 0) {
      fmt::print("{}\n", language);
      for (const std::string& line : lines) fmt::print("  {}\n", line);
      fmt::print("  FAILED: the devices cannot be listed\n");
      return conclude(ending);
    }
    for (size_t index = 0; index < lines.size(); ++index) {
      if (announce(language + ": " + lines[index])) conclude(run(command_for(program, index)));
    }
  }

  // The detectors are off: an injected fault is for the kernel's own checks to find.
  void test_cpu_device(report::Settings settings) {
    const std::string program = helper_path("selftest-cuda");
    if (!is_built(kCpuDevice, program) || !announce(kCpuDevice)) return;
    const Scratch scratch;
    settings.checks_init = settings.checks_races = settings.checks_sync = false;
    report::write_settings(scratch.path(), settings);
    bool has_objected = false;
    report::JournalReader journal(scratch.path(), [&](const report::Finding& finding) {
      if (finding.kind == report::Kind::assertion) return;  // Those are in the table.
      fmt::print("\n{}", report::render_text(finding));
      has_objected = true;
    });
    Ending ending = run(command_for(program, 0), device_environment(scratch));
    journal.finish();
    if (has_objected && ending.status == 0) ending.status = selftest::kFailedStatus;
    conclude(ending);
  }

  int finish() const {
    if (tested_ == 0)
      throw std::runtime_error("no device was tested" +
                               (options_.devices.empty() ? "" : "; none matches " + options_.devices));
    fmt::print("warpcheck: {} of {} passed\n", tested_ - failed_, report::counted(tested_, "device"));
    return failed_ == 0 ? 0 : selftest::kFailedStatus;
  }

 private:
  std::string seconds() const { return fmt::format("{}", options_.timeout_seconds); }

  std::vector<std::string> command_for(const std::string& program, size_t device) const {
    return {program, seconds(), std::to_string(device), options_.is_strict ? "1" : "0",
            std::to_string(options_.faults)};
  }

  static Ending run(const std::vector<std::string>& command, const Environment& added = {}) {
    std::fflush(stdout);
    const Ending ending = Process(command, added).wait();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
      if (ending.signal == signal) throw Interrupted{ending.status};
    }
    return ending;
  }

  bool is_built(const std::string& title, const std::string& program) const {
    if (std::filesystem::exists(program)) return true;
    skip(title, "this warpcheck was built without it");
    return false;
  }

  void skip(const std::string& title, const std::string& reason) const {
    if (announce(title)) fmt::print("  skipped: {}\n\n", reason);
  }

  bool announce(const std::string& title) const {
    if (!wanted_.is_in(title)) return false;
    fmt::print("{}\n", title);
    return true;
  }

  void conclude(const Ending& ending) {
    if (ending.signal == SIGALRM) {
      fmt::print("  FAILED: it did not finish in {} s\n", seconds());
    } else if (ending.signal != 0) {
      fmt::print("  FAILED: the process died: {}\n", strsignal(ending.signal));
    } else if (ending.status > selftest::kFailedStatus) {
      fmt::print("  FAILED: the process ended with status {}\n", ending.status);
    }
    fmt::print("\n");
    ++tested_;
    failed_ += ending.status != 0 ? 1 : 0;
  }

  const SelftestOptions& options_;
  report::Pattern wanted_;
  uint64_t tested_ = 0;
  uint64_t failed_ = 0;
};

}  // namespace

int run_selftest(const SelftestOptions& options, report::Settings settings) try {
  Selftest selftest(options);
  selftest.test_each("OpenCL", "selftest-opencl");
  selftest.test_each("CUDA", "selftest-cuda");
  selftest.test_cpu_device(std::move(settings));
  return selftest.finish();
} catch (const Interrupted& interrupted) {
  return interrupted.status;
}

}  // namespace warpcheck::cli
