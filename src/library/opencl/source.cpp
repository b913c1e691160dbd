#include "library/opencl/source.hpp"

#include <optional>
#include <regex>

#include "library/opencl/tokens.hpp"

namespace warpcheck::library::opencl {
namespace {

// The tokens of a macro's argument that are outside brackets. The brackets themselves are among them.
std::vector<Token> outer_tokens(Tokens arguments, int wanted) {
  std::vector<Token> outer;
  int depth = 0;
  int argument = 0;
  for (const Token token : arguments) {
    if (is_any_of(token, {")", "]", "}"}) && depth-- == 0) return outer;
    if (depth == 0 && token == ",") {
      if (argument++ == wanted) return outer;
    } else if (depth == 0 && argument == wanted) {
      outer.push_back(token);
    }
    if (is_any_of(token, {"(", "[", "{"})) ++depth;
  }
  return {};
}

// The operator that is applied last, if it is the condition's only comparison.
std::optional<Token> only_comparison(Tokens condition) {
  std::optional<size_t> found;
  for (size_t at = 0; at < condition.size(); ++at) {
    const Token token = condition[at];
    const bool takes_address = token == "&" && at == (found ? *found + 1 : 0);
    if (is_any_of(token, {"&&", "||", "?", "=", "&", "|", "^", "#"}) && !takes_address) return std::nullopt;
    if (!is_any_of(token, {"==", "!=", "<", "<=", ">", ">="})) continue;
    if (found || at == 0 || at + 1 == condition.size()) return std::nullopt;
    found = at;
  }
  return found ? std::optional(condition[*found]) : std::nullopt;
}

}  // namespace

std::string with_comparisons_split(std::string_view source) {
  const std::vector<Token> tokens = tokens_of(source);
  Replacements replacements;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    const Token name = tokens[at];
    if (!is_any_of(name, {"WC_ASSERT", "WC_EXPECT", "WC_ASSERT_IN", "WC_EXPECT_IN"}) || tokens[at + 1] != "(")
      continue;
    const std::optional<Token> comparison =
        only_comparison(outer_tokens(Tokens(tokens).subspan(at + 2), name.ends_with("_IN") ? 1 : 0));
    if (!comparison) continue;
    replace(replacements, name, std::string(name) + "_THAT");
    replace(replacements, *comparison, ',' + std::string(*comparison) + ',');
  }
  return replaced(source, replacements);
}

std::string with_includes_found(std::string_view source, const std::filesystem::path& folder) {
  const std::vector<Token> tokens = tokens_of(source);
  Replacements replacements;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    const Token quoted = tokens[at + 2];
    if (tokens[at] != "#" || tokens[at + 1] != "include" || quoted.size() < 3 || quoted[0] != '"') continue;
    const std::string path = folder / quoted.substr(1, quoted.size() - 2);
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && path.find_first_of("\"\n") == std::string::npos)
      replace(replacements, quoted, '"' + path + '"');
  }
  return replaced(source, replacements);
}

std::string with_place_in_file(const std::string& log_line, size_t prelude_lines, std::string_view name) {
  static const std::regex kPlace(R"(<kernel>:(\d{1,9}))");
  std::smatch place;
  if (!std::regex_search(log_line, place, kPlace)) return log_line;
  const size_t line = std::stoul(place[1]);
  const std::string in_file = line > prelude_lines
                                  ? std::string(name) + ':' + std::to_string(line - prelude_lines)
                                  : "<warpcheck>:" + place[1].str();
  return place.prefix().str() + in_file + place.suffix().str();
}

}  // namespace warpcheck::library::opencl
