#include "report/source_lines.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "report/json.hpp"

namespace warpcheck::report {
namespace {

using Lines = std::vector<std::string>;

// Compilers take any bytes in comments and strings, and those that are not UTF-8 are most often Latin-1.
std::string as_utf8(std::string line) {
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  if (std::ranges::all_of(line, is_ascii) || valid_utf8(line) == line) return line;
  std::string converted;
  for (const unsigned char byte : line) {
    if (!is_ascii(byte)) converted += static_cast<char>(0xC0 | byte >> 6);
    converted += static_cast<char>(is_ascii(byte) ? byte : 0x80 | (byte & 0x3F));
  }
  return converted;
}

Lines read_lines(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  Lines lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (lines.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(as_utf8(std::move(line)));
  }
  return lines;
}

}  // namespace

std::shared_ptr<const Lines> source_lines_of(const std::string& path) {
  constexpr size_t kMostFiles = 64;
  // Never destroyed: findings can come from other static destructors.
  static auto* const files = new std::map<std::string, std::shared_ptr<const Lines>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto known = files->find(path); known != files->end()) return known->second;
  if (files->size() == kMostFiles) files->clear();
  return (*files)[path] = std::make_shared<const Lines>(read_lines(path));
}

}  // namespace warpcheck::report
