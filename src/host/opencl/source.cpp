#include "host/opencl/source.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace warpcheck::host::opencl {
namespace {

using Token = std::string_view;  // A part of the source.
using Tokens = std::span<const Token>;
using Replacements = std::map<const char*, std::pair<size_t, std::string>>;  // Where, how much, with what.

bool is_word_character(char character) {
  const auto code = static_cast<unsigned char>(character);
  return std::isalnum(code) != 0 || character == '_' || code >= 0x80;
}

bool is_any_of(Token token, std::initializer_list<Token> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

// The length up to and with the closer or the line's end, whichever is first and follows no backslash.
size_t length_until(std::string_view text, char closer) {
  size_t at = 1;
  while (at < text.size() && text[at] != closer && text[at] != '\n') {
    at += text.substr(at).starts_with("\\\r\n") ? 3 : (text[at] == '\\' ? 2 : 1);
  }
  return std::min(at + 1, text.size());
}

size_t length_of_gap(std::string_view text) {
  if (text.starts_with("//")) return length_until(text, '\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 || text[0] == '\\' ? 1 : 0;
}

size_t length_of_token(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return length_until(text, text[0]);
  if (is_word_character(text[0])) return std::ranges::find_if_not(text, is_word_character) - text.begin();
  return is_any_of(text.substr(0, 2), {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--"}) ? 2
                                                                                                          : 1;
}

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    const size_t gap = length_of_gap(text);
    if (gap == 0) tokens.push_back(text.substr(0, length_of_token(text)));
    text.remove_prefix(gap == 0 ? tokens.back().size() : gap);
  }
  return tokens;
}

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

std::string replaced(std::string_view source, const Replacements& replacements) {
  std::string result;
  const char* copied = source.data();
  for (const auto& [start, replacement] : replacements) {
    result.append(copied, start).append(replacement.second);
    copied = start + replacement.first;
  }
  return result.append(copied, source.data() + source.size());
}

void replace(Replacements& replacements, Token token, std::string text) {
  replacements[&token.front()] = {token.size(), std::move(text)};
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

}  // namespace warpcheck::host::opencl
