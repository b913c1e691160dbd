#pragma once

#include <string>
#include <string_view>

namespace warpcheck::ptx {

struct Token {
  enum class Kind { end, name, dotted, number, string, punctuation };

  Kind kind = Kind::end;
  std::string_view text;  // "ld.global" is a name and a dotted word. A string keeps its quotes.
};

// Throws ptx::Error about `token`. The message gives a line number if the token is a piece of `whole`.
[[noreturn]] void fail_at(std::string_view whole, std::string_view token, const std::string& problem);

// The text of a string token, without its quotes and escapes.
std::string unquoted(std::string_view quoted);

class Lexer {
 public:
  // Reads `part`, a piece of `whole`. Messages give line numbers in `whole`.
  Lexer(std::string_view whole, std::string_view part);

  const Token& peek() const { return token_; }
  bool at(std::string_view text) const { return token_.text == text; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }

  Token next();
  // Inline, so that the comparison with a literal needs no call.
  bool accept(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
  }
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, const char* what);

  // Returns the text from the current opening brace to its match. This is far faster than reading tokens.
  std::string_view skip_braces();

  [[noreturn]] void fail(const std::string& problem) const;

 private:
  void advance();
  const char* after_blank(const char* at) const;
  const char* after_string(const char* quote) const;
  const char* after_word(const char* at) const;
  const char* after_number(const char* start) const;

  std::string_view whole_;
  const char* end_;
  Token token_;
};

}  // namespace warpcheck::ptx
