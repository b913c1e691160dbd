#include "device/coverage.hpp"

#include "detect/coverage.hpp"
#include "device/process.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::device {

void save_coverage(Module& module) try {
  Process& process = Process::instance();
  const char* folder = report::journal_folder();
  // A program that never used CUDA has uncovered kernels too. One that outlived the command has no one to
  // tell.
  if (folder == nullptr || !std::filesystem::exists(folder)) return;
  if (!(process.has_platform() ? process.platform().settings : report::read_settings(folder)).saves_coverage)
    return;
  const auto& modules = module.units(process.platform().card.arch);
  std::vector<const machine::Program*> programs;
  for (const machine::Program& program : process.modules().programs()) {
    if (program.modules() == modules) programs.push_back(&program);
  }
  report::save_coverage(folder, detect::coverage_of(modules, programs));
} catch (const std::exception& error) {
  loader::refuse(std::string("coverage cannot be saved: ") + error.what());
}

}  // namespace warpcheck::device
