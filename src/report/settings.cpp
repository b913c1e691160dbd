#include "report/settings.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

namespace warpcheck::report {
namespace {

constexpr const char* kSettingsFile = "settings";

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Selection, kernels, excluded_kernels, launches_per_kernel,
                                   skipped_launches, launches, parent_process)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, checks_init, checks_races, checks_sync, checks_leaks,
                                   checks_floats, is_volatile_strict, is_strict, counts_executions,
                                   saves_coverage, threads, seed, devices, arch, device_memory,
                                   timeout_seconds, shows_progress, shows_all, selection, filter_command)

void write_settings(const std::filesystem::path& folder, const Settings& settings) {
  if (!(std::ofstream(folder / kSettingsFile) << nlohmann::json(settings) << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write in " + folder.string());
  }
}

Settings read_settings(const std::filesystem::path& folder) {
  return nlohmann::json::parse(std::ifstream(folder / kSettingsFile));
}

}  // namespace warpcheck::report
