#include "report/finding.hpp"

#include <algorithm>
#include <filesystem>

namespace warpcheck::report {
namespace {

constexpr auto kKindNames = std::to_array<std::string_view>(
    {"assertion",      "out-of-bounds",  "misaligned", "use-after-free", "invalid-address",    "invalid-free",
     "leak",           "uninitialized",  "data-race",  "stream-race",    "barrier-divergence", "warp-mask",
     "deadlock",       "invalid-launch", "api-error",  "trap",           "mismatch",           "unsupported",
     "stack-overflow", "non-finite"});
static_assert(kKindNames.size() == static_cast<size_t>(Kind::non_finite) + 1);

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
  std::string identity(name_of(finding.kind));
  identity += '\n' + finding.kernel + '\n' + (finding.subject.empty() ? finding.message : finding.subject);
  for (const Frame& frame : finding.stack) {
    identity += '\n' + (frame.line == 0 ? frame.function : frame.file + ':' + std::to_string(frame.line));
  }
  return identity;
}

void fold_library_frames(Stack& stack) {
  const auto is_library = [](const Frame& frame) { return is_library_header(frame.file); };
  if (!std::ranges::all_of(stack, is_library)) std::erase_if(stack, is_library);
}

}  // namespace warpcheck::report
