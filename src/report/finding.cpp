#include "report/finding.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "report/names.hpp"
#include "report/races.hpp"

namespace warpcheck::report {
namespace {

constexpr auto kKindNames = std::to_array<std::string_view>({"assertion",
                                                             "out-of-bounds",
                                                             "misaligned",
                                                             "use-after-free",
                                                             "invalid-address",
                                                             "invalid-free",
                                                             "leak",
                                                             "uninitialized",
                                                             "data-race",
                                                             "stream-race",
                                                             "barrier-divergence",
                                                             "warp-mask",
                                                             "aliasing",
                                                             "deadlock",
                                                             "invalid-launch",
                                                             "api-error",
                                                             "trap",
                                                             "mismatch",
                                                             "unsupported",
                                                             "stack-overflow",
                                                             "non-finite",
                                                             "division-by-zero"});
static_assert(kKindNames.size() == static_cast<size_t>(Kind::division_by_zero) + 1);

struct FoldedFolders {
  std::mutex mutex;
  std::vector<std::string> paths;
};

FoldedFolders& folded_folders() {
  static auto* const all = new FoldedFolders;
  return *all;
}

bool is_library_header(const std::string& file) {
  // The toolkit need not be installed where the program runs, so its usual places are known by name.
  for (const char* folder : {"-linux/include/", "/usr/include/", "/include/c++/", "/include/warpcheck/"}) {
    if (file.find(folder) != std::string::npos) return true;
  }
  std::error_code ignored;
  for (auto folder = std::filesystem::path(file).parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (folder.filename() == "include" && exists(folder / "cuda_runtime_api.h", ignored)) return true;
  }
  return false;
}

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }

std::string_view name_of(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<Kind>(found - kKindNames.begin());
}

std::string identity_of(const Finding& finding) {
  if (const std::string* widened = identity_widened_by(finding)) return *widened;
  std::string identity(name_of(finding.kind));
  identity += '\n' + finding.kernel + '\n' + (finding.subject.empty() ? finding.message : finding.subject);
  for (const Frame& frame : finding.stack) {
    identity += '\n' + (frame.line == 0 ? frame.function : frame.file + ':' + std::to_string(frame.line));
  }
  return identity;
}

std::vector<Kind> all_kinds() {
  std::vector<Kind> kinds(kKindNames.size());
  for (size_t index = 0; index < kinds.size(); ++index) kinds[index] = static_cast<Kind>(index);
  return kinds;
}

void Reach::add(int64_t first, int64_t last) {
  const auto from = std::ranges::find_if(
      ranges, [&](const auto& range) { return range[1] >= first || range[1] + 1 == first; });
  auto to = from;
  for (; to != ranges.end() && ((*to)[0] <= last || (*to)[0] - 1 == last); ++to) {
    first = std::min(first, (*to)[0]);
    last = std::max(last, (*to)[1]);
  }
  ranges.insert(ranges.erase(from, to), {first, last});
  if (ranges.size() <= kMostRanges) return;
  const auto gap_before = [&](size_t index) {
    return static_cast<uint64_t>(ranges[index][0]) - ranges[index - 1][1];
  };
  size_t closest = 1;
  for (size_t index = 2; index < ranges.size(); ++index)
    closest = gap_before(index) < gap_before(closest) ? index : closest;
  ranges[closest - 1][1] = ranges[closest][1];
  ranges.erase(ranges.begin() + static_cast<ptrdiff_t>(closest));
}

std::vector<Rank> own_rank() {
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* number = std::getenv(variable);
    utsname system{};
    if (number != nullptr && uname(&system) == 0)
      return {{system.nodename, static_cast<int>(std::strtol(number, nullptr, 10))}};
  }
  return {};
}

void fold_frames_under(std::string folder) {
  const std::lock_guard lock(folded_folders().mutex);
  folded_folders().paths.push_back(std::move(folder));
}

bool is_folded(std::string_view file) {
  const std::lock_guard lock(folded_folders().mutex);
  return std::ranges::any_of(folded_folders().paths, [&](const std::string& folder) {
    return file.starts_with(folder) && file.find("-packages/", folder.size()) == std::string_view::npos;
  });
}

bool is_library_frame(const Frame& frame) {
  if (!frame.file.empty()) return is_folded(frame.file) || is_library_header(frame.file);
  // With no file to go by, the namespaces that those headers keep to themselves will do.
  return std::ranges::any_of(std::array{"warpcheck::", "std::", "cuda::"},
                             [&](const char* scope) { return frame.function.starts_with(scope); });
}

void fold_library_frames(Stack& stack) {
  if (!shows_all() && !std::ranges::all_of(stack, is_library_frame)) std::erase_if(stack, is_library_frame);
}

}  // namespace warpcheck::report
