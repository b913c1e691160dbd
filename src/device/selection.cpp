#include "device/selection.hpp"

#include <unistd.h>

#include "report/pattern.hpp"

namespace warpcheck::device {
namespace {

struct Counts {
  // Empty for a kernel that the patterns leave out.
  std::unordered_map<const ptx::Function*, std::optional<uint64_t>> by_kernel;
  uint64_t all = 0;
};

bool passes_patterns(const report::Selection& selection, const machine::Kernel& kernel) {
  if (selection.parent_process != 0 && selection.parent_process != getppid()) return false;
  const auto matches = [&](const std::string& text) {
    const report::Pattern pattern(text);
    return pattern.is_in(std::string(kernel.function().name)) || pattern.is_in(detect::kernel_name(kernel));
  };
  return (selection.kernels.empty() || std::ranges::any_of(selection.kernels, matches)) &&
         std::ranges::none_of(selection.excluded_kernels, matches);
}

}  // namespace

bool is_selected(Platform& platform, const machine::Kernel& kernel) {
  const report::Selection& selection = platform.settings.selection;
  auto& counts = platform.state<Counts>();
  const auto [entry, is_new] = counts.by_kernel.try_emplace(&kernel.function());
  std::optional<uint64_t>& own = entry->second;
  if (is_new && passes_patterns(selection, kernel)) own = 0;
  if (!own || counts.all++ < selection.skipped_launches) return false;
  return (selection.launches == 0 || counts.all - selection.skipped_launches <= selection.launches) &&
         (selection.launches_per_kernel == 0 || (*own)++ < selection.launches_per_kernel);
}

}  // namespace warpcheck::device
