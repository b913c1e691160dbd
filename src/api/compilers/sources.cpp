#include "api/compilers/sources.hpp"

#include <unistd.h>

#include <fstream>
#include <mutex>
#include <sstream>

#include <fmt/format.h>

#include "ptx/lexer.hpp"
#include "report/cache.hpp"

namespace warpcheck::compilers {
namespace {

namespace fs = std::filesystem;

struct Remembered {
  std::mutex mutex;
  SourceTexts sources;
};

Remembered& remembered() {
  static auto* const all = new Remembered;
  return *all;
}

// Some programs write their source to a temporary file for the length of the compilation.
bool is_lasting_file_of(const std::string& path, const std::string& text) {
  std::error_code ignored;
  if (fs::file_size(path, ignored) != text.size()) return false;
  if (path.starts_with((fs::temp_directory_path(ignored) / "tmp").string())) return false;
  std::ifstream file(path);
  return std::string(std::istreambuf_iterator<char>(file), {}) == text;
}

// Other processes may be saving or reading the same file, so it appears whole.
fs::path saved(const fs::path& name, const std::string& text) {
  const fs::path folder =
      report::cache_folder() / "sources" / fmt::format("{:012x}", std::hash<std::string>()(text) >> 16);
  fs::path path = folder / name.filename();
  const fs::path draft = folder / fmt::format(".{}", gettid());
  std::error_code ignored;
  if (exists(path, ignored)) return path;
  create_directories(folder, ignored);
  if (std::ofstream(draft) << text << std::flush) rename(draft, path, ignored);
  return path;
}

// The compiler puts a folder before a name that is not absolute. The longest name that fits wins.
const std::string* text_for(const std::string& path, const SourceTexts& sources) {
  const std::string* text = nullptr;
  size_t longest = 0;
  const std::string whole = '/' + fs::path(path).lexically_normal().string();
  for (const auto& [name, source] : sources) {
    const std::string ending = '/' + fs::path(name).lexically_normal().string();
    if (!whole.ends_with(ending) || ending.size() <= longest) continue;
    longest = ending.size();
    text = &source;
  }
  return text;
}

std::string quoted_for_ptx(const std::string& path) {
  std::string text = "\"";
  for (const unsigned char byte : path) {
    const bool is_plain = byte >= ' ' && byte < 127 && byte != '"' && byte != '\\';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return text + '"';
}

std::string with_saved_source(const std::string& line, const SourceTexts& sources) {
  const size_t start = line.find_first_not_of(" \t");
  const size_t open = line.find('"');
  if (open == std::string::npos || line.compare(start, 5, ".file") != 0 || line.rfind('"') == open)
    return line;
  const std::string path = ptx::unquoted(std::string_view(line).substr(open, line.rfind('"') + 1 - open));
  const std::string* text = text_for(path, sources);
  if (text == nullptr || is_lasting_file_of(path, *text)) return line;
  return line.substr(0, open) + quoted_for_ptx(saved(path, *text));
}

}  // namespace

std::string with_saved_sources(std::string_view ptx, const SourceTexts& sources) {
  std::string result;
  std::istringstream lines{std::string(ptx)};
  for (std::string line; std::getline(lines, line);) result.append(with_saved_source(line, sources)) += '\n';
  return result;
}

void remember_for_linking(const SourceTexts& sources) {
  const std::lock_guard lock(remembered().mutex);
  for (const auto& [name, text] : sources) remembered().sources[name] = text;
}

std::string with_remembered_sources(std::string_view ptx) {
  const std::lock_guard lock(remembered().mutex);
  return with_saved_sources(ptx, remembered().sources);
}

}  // namespace warpcheck::compilers
