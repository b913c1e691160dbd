#include "cli/gpu.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/gpu_notes.hpp"
#include "report/names.hpp"
#include "report/text.hpp"

namespace warpcheck::cli {
namespace {

using report::counted;

constexpr int kNoDriver = 1;
constexpr int kNoDevice = 2;

int ask_driver() {
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto start =
      reinterpret_cast<int (*)(unsigned)>(driver != nullptr ? dlsym(driver, "cuInit") : nullptr);
  if (start == nullptr) return kNoDriver;
  const auto attribute = reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  int major = 0;
  int minor = 0;
  return start(0) == 0 && attribute(&major, kMajor, 0) == 0 && attribute(&minor, kMinor, 0) == 0
             ? major * 10 + minor
             : kNoDevice;
}

}  // namespace

// A child asks, since the driver would leave threads and open devices in this process.
int architecture_of_gpu() {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) _exit(ask_driver());
  int status = 0;
  waitpid(child, &status, 0);
  const int answer = WIFEXITED(status) ? WEXITSTATUS(status) : kNoDevice;
  if (answer > kNoDevice) return answer;
  throw std::runtime_error(
      fmt::format("there is no GPU, since {}; without --gpu, the program runs on the CPU device",
                  answer == kNoDriver ? "libcuda.so.1 cannot be loaded" : "the driver finds none"));
}

void add_gpu_run(report::Report& report, const report::Settings& settings,
                 const std::filesystem::path& journal) {
  report::GpuRun& run = report.gpu.emplace();
  for (const auto& [is_on, name] : {std::pair(settings.checks_races, "race"),
                                    {settings.checks_sync, "sync"},
                                    {settings.checks_init, "init"}}) {
    if (is_on) run.sampled_checks.emplace_back(name);
  }
  report::read_gpu_notes(journal, run);
  report.launches += run.unchecked_launches();
  if (!run.unchecked.empty()) {
    report.gaps.push_back(fmt::format("{} of {} ran unchecked",
                                      counted(run.unchecked_launches(), "launch", "launches"),
                                      counted(run.unchecked.size(), "kernel")));
  }
  if (!run.sampled_checks.empty() && run.sampled_blocks == 0 && report.checked_launches() != 0)
    report.gaps.emplace_back("no block could be sampled");
}

std::string checks_of(const report::GpuRun& run) {
  if (run.sampled_checks.empty()) return "checked on the GPU: memory";
  return fmt::format("checked on the GPU: memory; in {}{}: {}", counted(run.sampled_blocks, "sampled block"),
                     run.dropped_blocks != 0 ? fmt::format(", with {} more dropped", run.dropped_blocks) : "",
                     fmt::join(run.sampled_checks, ", "));
}

std::string unchecked_kernels_of(const report::GpuRun& run) {
  constexpr size_t kMostNames = 8;
  std::vector<report::UncheckedKernel> kernels = run.unchecked;
  std::ranges::sort(kernels, [](const auto& one, const auto& other) {
    return std::tie(other.launches, one.name) < std::tie(one.launches, other.name);
  });
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [name, reason, launches] : kernels)
    by_reason[reason].push_back(
        fmt::format("{} ({})", report::short_name(name), counted(launches, "launch", "launches")));
  std::string text;
  for (const auto& [reason, names] : by_reason) {
    const size_t shown = report::shows_all() ? names.size() : std::min(names.size(), kMostNames);
    text += fmt::format("warpcheck: not checked, since {}: {}{}\n", reason,
                        fmt::join(names.begin(), names.begin() + static_cast<ptrdiff_t>(shown), ", "),
                        shown < names.size() ? fmt::format(", and {} more that --full-stacks and --json list",
                                                           names.size() - shown)
                                             : "");
  }
  return text;
}

}  // namespace warpcheck::cli
