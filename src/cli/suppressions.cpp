#include "cli/suppressions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "report/paths.hpp"
#include "report/pattern.hpp"

namespace warpcheck::cli {
namespace {

using report::Finding;
using report::Frame;

constexpr int64_t kFormat = 1;
constexpr uintmax_t kLargestFile = 64 << 20;

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

[[noreturn]] void fail(const toml::source_region& source, std::string_view mistake) {
  throw std::runtime_error(fmt::format("{}: {}", place_of(source), mistake));
}

bool matches(const std::string& glob, const std::string& text) {
  return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

std::function<bool(const Finding&)> condition_of(const toml::key& key, const std::string& value) {
  if (key == "kernel") {
    return [value](const Finding& finding) {
      return matches(value, finding.kernel) ||
             matches(value, finding.kernel.substr(0, finding.kernel.find('<')));
    };
  }
  if (key == "file") {
    return [value](const Finding& finding) {
      return std::ranges::any_of(finding.stack, [&](const Frame& frame) {
        return matches(value, frame.file) || matches("*/" + value, frame.file);
      });
    };
  }
  if (key != "kind")
    fail(key.source(),
         fmt::format("unknown key `{}`; the keys are kind, kernel, file and reason", key.str()));
  const auto kind = report::kind_named(value);
  if (!kind) fail(key.source(), fmt::format("unknown kind `{}`; `warpcheck explain` lists them", value));
  if (kind == report::Kind::unsupported) fail(key.source(), "a run that was not checked cannot be hidden");
  return [kind](const Finding& finding) { return finding.kind == kind; };
}

Suppression suppression_of(const toml::table& table) {
  Suppression suppression{place_of(table.source())};
  for (const auto& [key, node] : table) {
    const std::optional<std::string> value = node.value<std::string>();
    if (!value) fail(node.source(), fmt::format("`{}` must be a string", key.str()));
    if (key != "reason") suppression.conditions.push_back(condition_of(key, *value));
  }
  if (suppression.conditions.empty()) fail(table.source(), "a suppression needs a kind, a kernel or a file");
  return suppression;
}

std::vector<Suppression> parse_toml(const std::string& text, const std::string& path) try {
  const toml::table file = toml::parse(text, path);
  std::vector<Suppression> suppressions;
  for (const auto& [key, node] : file) {
    if (key == "format") {
      if (node.value<int64_t>() != kFormat) fail(node.source(), "this version reads format 1");
    } else if (key == "suppress" && node.is_array_of_tables()) {
      for (const toml::node& table : *node.as_array())
        suppressions.push_back(suppression_of(*table.as_table()));
    } else {
      fail(key.source(), fmt::format("expected [[suppress]], and found `{}`", key.str()));
    }
  }
  return suppressions;
} catch (const toml::parse_error& error) {
  fail(error.source(), error.description());
}

}  // namespace

bool Suppression::hides(const Finding& finding) const {
  return finding.kind != report::Kind::unsupported &&
         std::ranges::all_of(conditions, [&](const auto& holds) { return holds(finding); });
}

bool any_frame(const Finding& finding, const std::function<bool(const Frame&)>& predicate) {
  return std::ranges::any_of(finding.stack, predicate) ||
         std::ranges::any_of(finding.related, [&](const report::Related& related) {
           return std::ranges::any_of(related.stack, predicate);
         });
}

std::vector<Suppression> read_suppressions(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream file(path);
  if (error || !file)
    throw std::system_error(error ? error : std::error_code(errno, std::generic_category()),
                            "cannot read " + path);
  if (size > kLargestFile) throw std::runtime_error(path + " is over the limit of 64 MB");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find('\0') != std::string::npos)
    throw std::runtime_error(path + " is not UTF-8 text; save it as UTF-8, and not UTF-16");
  const size_t first = text.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  return first != std::string::npos && text[first] == '<' ? parse_sanitizer_xml(text, path)
                                                          : parse_toml(text, path);
}

std::string render_suppressions(std::span<const Finding> findings) {
  const auto literal = [](const std::string& text) { return report::Pattern::quoted(text, "\\*?["); };
  std::ostringstream text;
  text << "format = " << kFormat << '\n';
  std::set<std::string> written;
  for (const Finding& finding : findings) {
    if (finding.kind == report::Kind::unsupported) continue;
    toml::table table{{"kind", name_of(finding.kind)}};
    if (!finding.kernel.empty()) table.insert("kernel", literal(finding.kernel));
    if (!finding.stack.empty() && finding.stack[0].line > 0)
      table.insert("file", literal(report::in_repository(finding.stack[0].file)));
    std::ostringstream entry;
    entry << table;
    if (written.insert(entry.str()).second)
      text << "\n[[suppress]]\n" << entry.str() << "\nreason = " << toml::value(finding.message) << '\n';
  }
  return text.str();
}

}  // namespace warpcheck::cli
