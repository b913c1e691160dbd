#include "report/own_code.hpp"

#include <algorithm>
#include <filesystem>

#include "report/names.hpp"
#include "report/paths.hpp"

namespace warpcheck::report {
namespace {

// The later, the less surely the user's.
enum class Whereabouts : uint8_t { checkout, elsewhere, dependency };

bool is_dependency_folder(const std::filesystem::path& name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"_deps", "deps", "extern", "external", "externals", "submodules", "subprojects", "third_party",
       "third-party", "thirdparty", "3rdparty", "vendor", "vcpkg_installed", "site-packages", "dist-packages",
       ".conan2"});
  return std::ranges::count(kNames, name.native()) != 0;
}

// A submodule, or a clone within the checkout.
bool is_in_nested_checkout(const std::filesystem::path& relative) {
  std::error_code ignored;
  for (auto folder = relative.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (exists(repository_root() / folder / ".git", ignored)) return true;
  }
  return false;
}

Whereabouts whereabouts_of(const Frame& frame) {
  if (frame.line == 0 || is_library_frame(frame)) return Whereabouts::dependency;
  const std::filesystem::path path = in_repository(frame.file);
  if (std::ranges::any_of(path.parent_path(), is_dependency_folder)) return Whereabouts::dependency;
  return path.is_relative() && !is_in_nested_checkout(path) ? Whereabouts::checkout : Whereabouts::elsewhere;
}

}  // namespace

// A stack with no lines at all has nothing to choose by.
bool is_more_foreign(const Frame& frame, const Frame& other) {
  return !shows_all() && other.line != 0 && frame.line != 0 && whereabouts_of(frame) > whereabouts_of(other);
}

size_t own_depth(const Stack& stack) {
  size_t own = 0;
  for (size_t depth = 1; depth < stack.size(); ++depth) {
    if (is_more_foreign(stack[own], stack[depth])) own = depth;
  }
  return own;
}

Lead lead_of(const Finding& finding) {
  if (finding.stack.empty()) return {&finding.stack};
  const Lead in_kernel{&finding.stack, own_depth(finding.stack)};
  const auto launch = std::ranges::find(finding.related, "launched", &Related::role);
  if (launch == finding.related.end() || launch->stack.empty()) return in_kernel;
  const Lead at_launch{&launch->stack, own_depth(launch->stack)};
  const Frame& kernel = finding.stack[in_kernel.depth];
  // A kernel that the user launches directly is the user's too, wherever its source was written or compiled.
  const bool is_foreign = at_launch.depth != 0 || whereabouts_of(kernel) == Whereabouts::dependency;
  return is_foreign && is_more_foreign(kernel, launch->stack[at_launch.depth]) ? at_launch : in_kernel;
}

}  // namespace warpcheck::report
