// Prepares a user's OpenCL C for the compiler. No change moves a line.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpcheck::library::opencl {

// Turns `WC_ASSERT(a < b)` into `WC_ASSERT_THAT(a ,<, b)`, wherever the condition is one comparison.
std::string with_comparisons_split(std::string_view source);

// Gives each kernel one way out, where it reports a bad index; keeping.cl says why. A kernel is left as it is
// wherever the preprocessor might hide a `return` or a brace.
std::string with_single_exits(std::string_view source, std::string_view options);

// Gives the full path to each `#include "…"` of a file in the folder. Drivers differ in how -I takes spaces.
std::string with_includes_found(std::string_view source, const std::filesystem::path& folder);

// NVIDIA's build log ignores `#line`, and counts from the top of a text that it calls `<kernel>`.
std::string with_place_in_file(const std::string& log_line, size_t prelude_lines, std::string_view name);

}  // namespace warpcheck::library::opencl
