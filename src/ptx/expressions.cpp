#include "ptx/expressions.hpp"

#include <bit>
#include <charconv>

namespace warpcheck::ptx {
namespace {

using Kind = Operand::Kind;

Operand constant(Kind kind, uint64_t bits) { return {.kind = kind, .value = static_cast<int64_t>(bits)}; }

Operand parse_literal(Lexer& lexer) {
  if (lexer.accept("WARP_SZ")) return constant(Kind::integer, 32);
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
  if (prefix == 'f' || prefix == 'd')
    return constant(prefix == 'f' ? Kind::f32 : Kind::f64, read(2, uint64_t{}, 16));
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos)
    return constant(Kind::f64, read(0, 0.0));
  if (text.ends_with('U')) text.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b')
    return constant(Kind::integer, read(2, uint64_t{}, prefix == 'x' ? 16 : 2));
  return constant(Kind::integer, read(0, uint64_t{}, text[0] == '0' ? 8 : 10));
}

int precedence_of(std::string_view symbol) {
  if (symbol == "*" || symbol == "/" || symbol == "%") return 6;
  if (symbol == "+" || symbol == "-") return 5;
  if (symbol == "<<" || symbol == ">>") return 4;
  if (symbol == "&") return 3;
  if (symbol == "^") return 2;
  return symbol == "|" ? 1 : 0;
}

uint64_t apply(const Lexer& lexer, char symbol, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  if ((symbol == '/' || symbol == '%') && right == 0) lexer.fail("division by zero");
  switch (symbol) {
    case '*':
      return left * right;
    case '/':
      return signed_right == -1 ? -left : signed_left / signed_right;
    case '%':
      return left % right;
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '<':
      return left << (right & 63);
    case '>':
      return signed_left >> (right & 63);
    case '&':
      return left & right;
    case '^':
      return left ^ right;
    default:
      return left | right;
  }
}

uint64_t integer_in(const Lexer& lexer, const Operand& operand) {
  if (operand.kind != Kind::integer) lexer.fail("expected an integer before this");
  return operand.value;
}

Operand parse_binary(Lexer& lexer, int weakest, int depth);

Operand parse_unary(Lexer& lexer, int depth) {
  if (depth > kDeepestNesting) lexer.fail("an expression nests deeper than the limit of 64");
  if (lexer.accept("+")) return parse_unary(lexer, depth + 1);
  if (lexer.accept("~")) return constant(Kind::integer, ~integer_in(lexer, parse_unary(lexer, depth + 1)));
  if (lexer.accept("-")) {
    const Operand inner = parse_unary(lexer, depth + 1);
    const auto bits = static_cast<uint64_t>(inner.value);
    if (inner.kind == Kind::integer) return constant(inner.kind, -bits);
    return constant(inner.kind, bits ^ (uint64_t{1} << (inner.kind == Kind::f32 ? 31 : 63)));
  }
  if (!lexer.accept("(")) return parse_literal(lexer);
  Operand inner = parse_binary(lexer, 1, depth + 1);
  lexer.expect(")");
  return inner;
}

Operand parse_binary(Lexer& lexer, int weakest, int depth) {
  Operand left = parse_unary(lexer, depth);
  for (int precedence = 0; (precedence = precedence_of(lexer.peek().text)) >= weakest;) {
    const char symbol = lexer.next().text[0];
    const uint64_t right = integer_in(lexer, parse_binary(lexer, precedence + 1, depth + 1));
    left = constant(Kind::integer, apply(lexer, symbol, integer_in(lexer, left), right));
  }
  return left;
}

}  // namespace

bool at_constant(const Lexer& lexer) {
  return lexer.at(Token::Kind::number) || lexer.at("-") || lexer.at("+") || lexer.at("~") || lexer.at("(") ||
         lexer.at("WARP_SZ");
}

Operand parse_constant(Lexer& lexer) { return parse_binary(lexer, 1, 0); }

int64_t parse_integer(Lexer& lexer) { return static_cast<int64_t>(integer_in(lexer, parse_constant(lexer))); }

uint64_t parse_count(Lexer& lexer, uint64_t largest) {
  const uint64_t count = integer_in(lexer, parse_literal(lexer));
  if (count > largest) lexer.fail("the number before this is past the limit of " + std::to_string(largest));
  return count;
}

int64_t parse_displacement(Lexer& lexer) { return lexer.at("+") || lexer.at("-") ? parse_integer(lexer) : 0; }

uint64_t bits_of(const Operand& constant, Type type) {
  const auto bits = static_cast<uint64_t>(constant.value);
  if (constant.kind == Kind::f64 && size_of(type) == 4) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (constant.kind == Kind::f32 && type == Type::f64) {
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(bits))});
  }
  return bits;
}

}  // namespace warpcheck::ptx
