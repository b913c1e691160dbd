#include "report/declarations.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "report/source_lines.hpp"

namespace warpcheck::report {
namespace {

constexpr size_t kMostLinesOfDeclaration = 64;

using Tokens = std::vector<std::string_view>;

bool is_in_word(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' ||
         (character & 0x80) != 0;
}

// Words and single marks, without comments.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  const auto skip_past = [&](std::string_view end) {
    text.remove_prefix(std::min(text.size(), std::min(text.find(end, 2), text.size()) + end.size()));
  };
  while (!text.empty()) {
    if (text.starts_with("//") || text.starts_with("/*")) {
      skip_past(text[1] == '/' ? "\n" : "*/");
      continue;
    }
    const size_t size = std::max<size_t>(1, std::ranges::find_if_not(text, is_in_word) - text.begin());
    if (std::isspace(static_cast<unsigned char>(text[0])) == 0) tokens.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return tokens;
}

// It has only the tokens outside brackets.
std::string name_in(Tokens parameter) {
  constexpr auto kQualifiers = std::to_array<std::string_view>(
      {"const", "volatile", "struct", "typename", "__restrict__", "__restrict"});
  constexpr auto kEndsOfTypes = std::to_array<std::string_view>({"int", "long", "short", "char", "double"});
  parameter.erase(std::ranges::find(parameter, "="), parameter.end());
  std::erase_if(parameter,
                [&](std::string_view token) { return std::ranges::count(kQualifiers, token) != 0; });
  const bool has_name = parameter.size() > 1 && is_in_word(parameter.back()[0]) &&
                        parameter.rbegin()[1] != ":" &&
                        std::ranges::count(kEndsOfTypes, parameter.back()) == 0;
  return std::string(has_name ? parameter.back() : "");
}

}  // namespace

std::vector<std::string> parameter_names_at(const Frame& definition) {
  const auto lines = source_lines_of(definition.file);
  std::string text;
  for (size_t line = definition.line;
       line - 1 < lines->size() && line < definition.line + kMostLinesOfDeclaration; ++line)
    text += (*lines)[line - 1] + '\n';
  std::string_view name = definition.function;
  name = name.substr(0, name.find('<'));
  name.remove_prefix(name.rfind(':') + 1);
  const Tokens tokens = tokens_of(text);
  const auto opening = std::ranges::search(tokens, std::array<std::string_view, 2>{name, "("});

  std::vector<std::string> names;
  Tokens parameter;
  int depth = 0;
  for (const std::string_view token : std::ranges::subrange(opening.end(), tokens.end())) {
    if (depth == 0 && (token == "," || token == ")")) {
      names.push_back(name_in(std::exchange(parameter, {})));
      if (token == ")") return names;
    } else if (token.find_first_of("<([{") == 0) {
      ++depth;
    } else if (token.find_first_of(">)]}") == 0) {
      --depth;
    } else if (depth == 0) {
      parameter.push_back(token);
    }
  }
  return {};
}

}  // namespace warpcheck::report
