#include "ptx/constants.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace warpcheck::ptx {
namespace {

Constant parse_literal(Lexer& lexer) {
  using enum Constant::Kind;
  if (lexer.accept("WARP_SZ")) return {s64, 32};
  if (!lexer.at(Token::Kind::number)) lexer.fail("expected a number");
  std::string_view text = lexer.peek().text;
  const auto read = [&](size_t skip, auto value, auto... base) {
    const char* const end = text.data() + text.size();
    const auto result = std::from_chars(text.data() + skip, end, value, base...);
    if (result.ec != std::errc() || result.ptr != end) lexer.fail("not a valid number");
    lexer.next();
    return std::bit_cast<uint64_t>(value);
  };
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if (prefix == 'f' || prefix == 'd') return {prefix == 'f' ? f32 : f64, read(2, uint64_t{}, 16)};
  const auto marks_a_float = [](char character) { return character == '.' || (character | 0x20) == 'e'; };
  if (prefix != 'x' && std::ranges::any_of(text, marks_a_float)) return {f64, read(0, 0.0)};
  const bool has_suffix = text.ends_with('U');
  if (has_suffix) text.remove_suffix(1);
  const uint64_t bits = prefix == 'x' || prefix == 'b' ? read(2, uint64_t{}, prefix == 'x' ? 16 : 2)
                                                       : read(0, uint64_t{}, text[0] == '0' ? 8 : 10);
  return {has_suffix || bits > INT64_MAX ? u64 : s64, bits};
}

int precedence_of(std::string_view symbol) {
  if (symbol.empty() || symbol[0] == ',') return 0;  // Long lists of numbers end here.
  if (symbol == "*" || symbol == "/" || symbol == "%") return 6;
  if (symbol == "+" || symbol == "-") return 5;
  if (symbol == "<<" || symbol == ">>") return 4;
  if (symbol == "&") return 3;
  if (symbol == "^") return 2;
  return symbol == "|" ? 1 : 0;
}

// The signedness of a result matters to a later division or right shift.
Constant apply(const Lexer& lexer, char symbol, Constant left, Constant right) {
  using enum Constant::Kind;
  const Constant::Kind common = left.kind == u64 ? u64 : right.kind;
  const auto signed_left = static_cast<int64_t>(left.bits);
  const auto signed_right = static_cast<int64_t>(right.bits);
  if ((symbol == '/' || symbol == '%') && right.bits == 0) lexer.fail("division by zero");
  switch (symbol) {
    case '*':
      return {common, left.bits * right.bits};
    case '/':
      if (common == u64) return {u64, left.bits / right.bits};
      return {s64, signed_right == -1 ? -left.bits : signed_left / signed_right};
    case '%':
      return {u64, left.bits % right.bits};
    case '+':
      return {common, left.bits + right.bits};
    case '-':
      return {common, left.bits - right.bits};
    case '<':
      return {left.kind, left.bits << (right.bits & 63)};
    case '>':
      return {left.kind,
              left.kind == u64 ? left.bits >> (right.bits & 63) : signed_left >> (right.bits & 63)};
    case '&':
      return {common, left.bits & right.bits};
    case '^':
      return {common, left.bits ^ right.bits};
    default:
      return {common, left.bits | right.bits};
  }
}

Constant require_integer(const Lexer& lexer, Constant constant) {
  if (!constant.is_integer()) lexer.fail("expected an integer before this");
  return constant;
}

Constant parse_binary(Lexer& lexer, int weakest, int depth);

Constant parse_unary(Lexer& lexer, int depth) {
  if (depth > kDeepestNesting) lexer.fail("an expression nests deeper than the limit of 64");
  if (lexer.accept("+")) return parse_unary(lexer, depth + 1);
  if (lexer.accept("~"))
    return {Constant::Kind::u64, ~require_integer(lexer, parse_unary(lexer, depth + 1)).bits};
  if (lexer.accept("-")) {
    const Constant inner = parse_unary(lexer, depth + 1);
    if (inner.is_integer()) return {inner.kind, -inner.bits};
    return {inner.kind, inner.bits ^ (uint64_t{1} << (inner.kind == Constant::Kind::f32 ? 31 : 63))};
  }
  if (!lexer.accept("(")) return parse_literal(lexer);
  const Constant inner = parse_binary(lexer, 1, depth + 1);
  lexer.expect(")");
  return inner;
}

Constant parse_binary(Lexer& lexer, int weakest, int depth) {
  Constant left = parse_unary(lexer, depth);
  for (int precedence = 0; (precedence = precedence_of(lexer.peek().text)) >= weakest;) {
    const char symbol = lexer.next().text[0];
    const Constant right = require_integer(lexer, parse_binary(lexer, precedence + 1, depth + 1));
    left = apply(lexer, symbol, require_integer(lexer, left), right);
  }
  return left;
}

}  // namespace

bool at_constant(const Lexer& lexer) {
  return lexer.at(Token::Kind::number) || lexer.at("-") || lexer.at("+") || lexer.at("~") || lexer.at("(") ||
         lexer.at("WARP_SZ");
}

Constant parse_constant(Lexer& lexer) { return parse_binary(lexer, 1, 0); }

int64_t parse_integer(Lexer& lexer) {
  return static_cast<int64_t>(require_integer(lexer, parse_constant(lexer)).bits);
}

uint64_t parse_count(Lexer& lexer, uint64_t largest) {
  const uint64_t count = require_integer(lexer, parse_literal(lexer)).bits;
  if (count > largest) lexer.fail("the number before this is past the limit of " + std::to_string(largest));
  return count;
}

int64_t parse_displacement(Lexer& lexer) { return lexer.at("+") || lexer.at("-") ? parse_integer(lexer) : 0; }

uint64_t bits_of(Constant constant, Type type) {
  if (constant.kind == Constant::Kind::f64 && size_of(type) == 4) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(constant.bits)));
  }
  if (constant.kind == Constant::Kind::f32 && type == Type::f64) {
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(constant.bits))});
  }
  return constant.bits;
}

}  // namespace warpcheck::ptx
