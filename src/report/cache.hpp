#pragma once

#include <filesystem>

namespace warpcheck::report {

// A folder for what later runs and readers of a report may need again: $WARPCHECK_CACHE, or `warpcheck` in
// the user's cache. If that cannot be written, it is in the journal, and lasts only for this run.
const std::filesystem::path& cache_folder();

}  // namespace warpcheck::report
