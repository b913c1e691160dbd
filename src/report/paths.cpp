#include "report/paths.hpp"

#include <cctype>

#include <fmt/format.h>

namespace warpcheck::report {

namespace fs = std::filesystem;

const fs::path& repository_root() {
  static const fs::path root = [] {
    std::error_code ignored;
    const fs::path start = fs::current_path(ignored);
    for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
      if (exists(folder / ".git", ignored)) return folder;
    }
    return fs::path(start);
  }();
  return root;
}

fs::path in_repository(const fs::path& file) {
  const fs::path relative = file.lexically_normal().lexically_relative(repository_root());
  return !relative.empty() && *relative.begin() != ".." ? relative : file;
}

std::string uri_of(const fs::path& path) {
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char byte : path.native()) {
    const bool is_plain = byte < 128 && (std::isalnum(byte) != 0 ||
                                         std::string_view("/-._~").find(byte) != std::string_view::npos);
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

}  // namespace warpcheck::report
