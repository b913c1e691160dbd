#include "library/opencl/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace warpcheck::library::opencl {
namespace {

bool is_word_character(char character) {
  const auto code = static_cast<unsigned char>(character);
  return std::isalnum(code) != 0 || character == '_' || code >= 0x80;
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

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    const size_t gap = length_of_gap(text);
    if (gap == 0) tokens.push_back(text.substr(0, length_of_token(text)));
    text.remove_prefix(gap == 0 ? tokens.back().size() : gap);
  }
  return tokens;
}

bool is_any_of(Token token, std::initializer_list<Token> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

std::string_view rest_of_line(std::string_view source, Token token) {
  source.remove_prefix(token.data() - source.data());
  return source.substr(0, length_until(source, '\n'));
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

}  // namespace warpcheck::library::opencl
