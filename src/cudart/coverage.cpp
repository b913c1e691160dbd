#include "cudart/coverage.hpp"

#include "cudart/refusal.hpp"
#include "cudart/runtime.hpp"
#include "detect/coverage.hpp"

namespace warpcheck::cudart {

void save_coverage(Binary& binary) try {
  Runtime& runtime = Runtime::instance();
  const char* folder = std::getenv(report::kJournalVariable);
  // A program that never used CUDA has uncovered kernels too. One that outlived the command has no one to
  // tell.
  if (folder == nullptr || !std::filesystem::exists(folder)) return;
  if (!(runtime.has_context() ? runtime.context().settings : report::read_settings(folder)).counts_executions)
    return;
  const auto& modules = modules_of(binary, runtime.context().card.arch);
  std::vector<const machine::Program*> programs;
  for (const machine::Program& program : runtime.registry.programs()) {
    if (program.modules() == modules) programs.push_back(&program);
  }
  report::save_coverage(folder, detect::coverage_of(modules, programs));
} catch (const std::exception& error) {
  refuse(std::string("coverage cannot be saved: ") + error.what(), "");
}

}  // namespace warpcheck::cudart
