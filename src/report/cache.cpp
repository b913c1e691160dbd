#include "report/cache.hpp"

#include <unistd.h>

#include "report/journal.hpp"

namespace warpcheck::report {

const std::filesystem::path& cache_folder() {
  static const auto* const folder = new std::filesystem::path([] {
    for (const auto& [variable, rest] :
         {std::pair("WARPCHECK_CACHE", ""), std::pair("XDG_CACHE_HOME", "/warpcheck"),
          std::pair("HOME", "/.cache/warpcheck"), std::pair(kJournalVariable, "/cache")}) {
      const char* value = std::getenv(variable);
      if (value == nullptr || *value == '\0') continue;
      std::error_code ignored;
      std::filesystem::path path = std::filesystem::absolute(value + std::string(rest), ignored);
      create_directories(path, ignored);
      if (access(path.c_str(), W_OK | X_OK) == 0) return path;
    }
    return std::filesystem::temp_directory_path();
  }());
  return *folder;
}

}  // namespace warpcheck::report
