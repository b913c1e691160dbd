#include "report/selection.hpp"

#include <unistd.h>

#include <algorithm>

#include "report/names.hpp"
#include "report/pattern.hpp"

namespace warpcheck::report {

bool passes_patterns(const Selection& selection, std::string_view symbol) {
  if (selection.parent_process != 0 && selection.parent_process != getppid()) return false;
  const auto matches = [&](const std::string& text) {
    const Pattern pattern(text);
    return pattern.is_in(std::string(symbol)) || pattern.is_in(signature_of(symbol).name);
  };
  return (selection.kernels.empty() || std::ranges::any_of(selection.kernels, matches)) &&
         std::ranges::none_of(selection.excluded_kernels, matches);
}

bool takes_next(const Selection& selection, uint64_t& all, uint64_t& own) {
  if (all++ < selection.skipped_launches) return false;
  return (selection.launches == 0 || all - selection.skipped_launches <= selection.launches) &&
         (selection.launches_per_kernel == 0 || own++ < selection.launches_per_kernel);
}

}  // namespace warpcheck::report
