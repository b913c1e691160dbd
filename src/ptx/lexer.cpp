#include "ptx/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "ptx/error.hpp"

namespace warpcheck::ptx {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool is_word(char character) {
  const int lower = character | 0x20;
  return (lower >= 'a' && lower <= 'z') || is_digit(character) || character == '_' || character == '$';
}

// The characters that can begin or end a block, a string or a comment.
constexpr auto kAffectsNesting = [] {
  std::array<bool, 256> table{};
  for (const unsigned char character : {'{', '}', '"', '/'}) table[character] = true;
  return table;
}();

}  // namespace

void fail_at(std::string_view whole, std::string_view token, const std::string& problem) {
  const std::less_equal<> is_at_most;
  std::string place = "the PTX";
  if (is_at_most(whole.data(), token.data()) && is_at_most(token.data(), whole.data() + whole.size())) {
    const auto line = std::ranges::count(whole.substr(0, token.data() - whole.data()), '\n') + 1;
    place = "line " + std::to_string(line) + " of the PTX";
  }
  if (!token.empty()) place += ", at '" + std::string(token.substr(0, 40)) + "'";
  throw Error(place + ": " + problem);
}

// Compilers write the bytes of a path that are not ASCII as octal escapes.
std::string unquoted(std::string_view quoted) {
  std::string text;
  const char* const end = quoted.data() + quoted.size() - 1;
  for (const char* at = quoted.data() + 1; at < end;) {
    if (*at == '\\') {
      ++at;
      unsigned code = 0;
      const auto octal = std::from_chars(at, at + std::min<ptrdiff_t>(3, end - at), code, 8);
      if (octal.ec == std::errc()) {
        text += static_cast<char>(code);
        at = octal.ptr;
        continue;
      }
    }
    text += *at++;
  }
  return text;
}

Lexer::Lexer(std::string_view whole, std::string_view part)
    : whole_(whole), end_(part.data() + part.size()), token_{Token::Kind::end, part.substr(0, 0)} {
  advance();
}

Token Lexer::next() {
  if (at(Token::Kind::end)) fail("unexpected end");
  const Token token = token_;
  advance();
  return token;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail("expected '" + std::string(text) + "'");
}

std::string_view Lexer::expect(Token::Kind kind, const char* what) {
  if (!at(kind)) fail(std::string("expected ") + what);
  return next().text;
}

std::string_view Lexer::skip_braces() {
  if (!at("{")) fail("expected '{'");
  const char* const start = token_.text.data();
  size_t depth = 0;
  const auto affects_nesting = [](unsigned char character) { return kAffectsNesting[character]; };
  for (const char* at = start; (at = std::find_if(at, end_, affects_nesting)) < end_;) {
    if (*at == '"') {
      at = after_string(at);
    } else if (*at == '/') {
      at = std::max(after_blank(at), at + 1);
    } else {
      const char character = *at++;
      if (character == '{') ++depth;
      if (character == '}' && --depth == 0) {
        const std::string_view block(start, at);
        token_.text = block;
        advance();
        return block;
      }
    }
  }
  fail("this brace is never closed");
}

void Lexer::fail(const std::string& problem) const { fail_at(whole_, token_.text, problem); }

void Lexer::advance() {
  const char* const start = after_blank(token_.text.data() + token_.text.size());
  const auto take = [&](Token::Kind kind, const char* end) { token_ = {kind, {start, end}}; };
  const bool word_follows = end_ - start > 1 && is_word(start[1]);
  if (start == end_) return take(Token::Kind::end, start);
  if (is_digit(*start)) return take(Token::Kind::number, after_number(start));
  if (is_word(*start) || (*start == '%' && word_follows))
    return take(Token::Kind::name, after_word(start + 1));
  if (*start == '.' && word_follows) {
    const char* end = after_word(start + 1);
    while (std::string_view(end, end_).starts_with("::")) end = after_word(end + 2);
    return take(Token::Kind::dotted, end);
  }
  if (*start == '"') return take(Token::Kind::string, after_string(start));
  const bool is_shift = (*start == '<' || *start == '>') && end_ - start > 1 && start[1] == *start;
  take(Token::Kind::punctuation, start + (is_shift ? 2 : 1));
}

const char* Lexer::after_blank(const char* at) const {
  for (;;) {
    while (at < end_ && static_cast<unsigned char>(*at) <= ' ') ++at;
    const std::string_view rest(at, end_);
    const bool to_line_end = rest.starts_with("//");
    if (!to_line_end && !rest.starts_with("/*")) return at;
    const std::string_view closer = to_line_end ? "\n" : "*/";
    const size_t close = rest.find(closer, 2);
    at = close == std::string_view::npos ? end_ : at + close + closer.size();
  }
}

const char* Lexer::after_string(const char* quote) const {
  for (const char* at = quote + 1; at < end_; ++at) {
    if (*at == '"') return at + 1;
    if (*at == '\\' && at + 1 < end_) ++at;
  }
  fail("a string after this is never closed");
}

const char* Lexer::after_word(const char* at) const { return std::find_if_not(at, end_, is_word); }

const char* Lexer::after_number(const char* start) const {
  const char* at = std::find_if_not(start, end_, is_digit);
  if (at < end_ && *at == '.') at = std::find_if_not(at + 1, end_, is_digit);
  if (end_ - at > 1 && (*at | 0x20) == 'e' && (at[1] == '+' || at[1] == '-')) at += 2;
  return after_word(at);
}

}  // namespace warpcheck::ptx
