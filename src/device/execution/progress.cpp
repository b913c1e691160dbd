#include "device/execution/progress.hpp"

#include <fstream>

#include <fmt/format.h>

#include "detect/reporter.hpp"
#include "report/names.hpp"
#include "report/settings.hpp"
#include "report/text.hpp"

namespace warpcheck::device {

void show_progress(const machine::Launch& launch, std::chrono::duration<double> time_run, bool has_ended) {
  if (time_run.count() < 1) return;
  const char* folder = report::journal_folder();
  if (folder == nullptr) return;
  const std::filesystem::path path = std::filesystem::path(folder) / report::kProgressFile;
  if (has_ended) {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
    return;
  }
  std::ofstream(path) << fmt::format("{}: block {} of {}, {:.0f} s",
                                     report::short_name(detect::kernel_name(launch.kernel())),
                                     report::grouped(launch.blocks_started()),
                                     report::grouped(launch.config().grid.count()), time_run.count());
}

}  // namespace warpcheck::device
