// Prepares a user's OpenCL C for the compiler. No change moves a line.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpcheck::host::opencl {

// Turns `WC_ASSERT(a < b)` into `WC_ASSERT_THAT(a ,<, b)`, wherever the condition is one comparison.
std::string with_comparisons_split(std::string_view source);

// Gives the full path to each `#include "…"` of a file in the folder. Drivers differ in how -I takes spaces.
std::string with_includes_found(std::string_view source, const std::filesystem::path& folder);

}  // namespace warpcheck::host::opencl
