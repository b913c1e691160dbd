// Source paths as code hosts want them.
#pragma once

#include <filesystem>
#include <string>

namespace warpcheck::report {

// The git checkout around the working directory, or else the working directory.
const std::filesystem::path& repository_root();

// Relative to that root where it is under it, and otherwise as it is.
std::filesystem::path in_repository(const std::filesystem::path& file);

std::string uri_of(const std::filesystem::path& path);

}  // namespace warpcheck::report
