#include "cli/report_file.hpp"

#include <unistd.h>

#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "cli/environment.hpp"
#include "report/finding.hpp"
#include "report/pattern.hpp"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;

// The ranks of a parallel job share a command line, so a name with no pattern is given the rank.
std::string expanded(const std::string& pattern) {
  std::string name;
  bool has_pattern = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t close = rest.find('}');
    const size_t length = rest.starts_with("%q{") && close != std::string_view::npos ? close + 1
                          : rest.starts_with("%p") || rest.starts_with("%%")         ? 2
                                                                                     : 1;
    name += length > 2               ? variable(std::string(rest.substr(3, close - 3)))
            : rest.starts_with("%p") ? std::to_string(getpid())
                                     : std::string(1, rest[0]);
    has_pattern = has_pattern || (length > 1 && rest[1] != '%');
    rest.remove_prefix(length);
  }
  const std::vector<report::Rank> rank = report::own_rank();
  std::filesystem::path path = name;
  if (rank.empty() || has_pattern || name.empty() || name.starts_with("/dev/")) return name;
  return path.replace_extension(fmt::format("rank{}{}", rank[0].number, path.extension().native()));
}

bool could_be_report(const fs::path& path, const char* pattern) {
  std::string start(64 << 10, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  if (start.find_first_not_of(" \t\r\n") == std::string::npos) return fs::file_size(path) == start.size();
  if (start.find('\0') != std::string::npos) return false;
  const report::Pattern sign(pattern);
  std::istringstream lines(start.substr(start.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  for (std::string line; std::getline(lines, line);) {
    if (sign.is_in(line)) return true;
  }
  return false;
}

// It lies in the same folder, so that renaming it is atomic.
fs::path draft_of(const fs::path& path) {
  return path.parent_path() / fmt::format(".warpcheck-{}", getpid());
}

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  std::error_code ignored;
  fs::remove(draft_of(path), ignored);
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

ReportFile::ReportFile(const std::string& name_pattern, const Format& format)
    : path_(expanded(name_pattern)) {
  if (!is_wanted()) return;
  const fs::file_status status = fs::status(path_);
  if (fs::is_directory(status)) fail_to_write(path_, EISDIR);
  // /dev/stdout may lead to a regular file, which the program is writing too.
  const std::string& name = path_.native();
  is_stream_ = fs::is_other(status) || name.starts_with("/dev/std") || name.starts_with("/dev/fd/") ||
               name.starts_with("/proc/");
  if (is_stream_) return;
  if (fs::exists(status) && !could_be_report(path_, format.pattern)) {
    throw std::runtime_error(fmt::format(
        "{} would replace {}, which is not {}; give the option a file name of its own, or remove that file",
        format.option, name, format.description));
  }
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0) fail_to_write(path_, errno);
  // A symbolic link stays, and the file that it leads to is replaced.
  path_ = fs::weakly_canonical(fs::absolute(path_));
  if (access(path_.parent_path().c_str(), W_OK | X_OK) != 0) fail_to_write(path_, errno);
}

void ReportFile::write(const std::string& text) const {
  const fs::path draft = is_stream_ ? path_ : draft_of(path_);
  std::ofstream file(draft, is_stream_ ? std::ios::app : std::ios::trunc);
  file << text;
  file.close();
  if (!file) fail_to_write(path_, errno);
  if (is_stream_) return;
  if (fs::exists(path_)) fs::permissions(draft, fs::status(path_).permissions());
  if (std::rename(draft.c_str(), path_.c_str()) != 0) fail_to_write(path_, errno);
}

}  // namespace warpcheck::cli
