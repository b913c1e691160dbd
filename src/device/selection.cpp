#include "device/selection.hpp"

#include "report/selection.hpp"

namespace warpcheck::device {
namespace {

struct Counts {
  // Empty for a kernel that the patterns leave out.
  std::unordered_map<const ptx::Function*, std::optional<uint64_t>> by_kernel;
  uint64_t all = 0;
};

}  // namespace

bool is_selected(Platform& platform, const machine::Kernel& kernel) {
  const report::Selection& selection = platform.settings.selection;
  auto& counts = platform.state<Counts>();
  const auto [entry, is_new] = counts.by_kernel.try_emplace(&kernel.function());
  std::optional<uint64_t>& own = entry->second;
  if (is_new && passes_patterns(selection, kernel.function().name)) own = 0;
  return own && takes_next(selection, counts.all, *own);
}

}  // namespace warpcheck::device
