#include "ptx/tree/body_parser.hpp"

#include "ptx/tree/declaration_parser.hpp"

namespace warpcheck::ptx::tree {
namespace {

class BodyParser {
 public:
  explicit BodyParser(const Lexer& lexer) : lexer_(lexer) {}

  Block parse_whole() {
    Block block = parse_block(1);
    if (!lexer_.at(Token::Kind::end)) lexer_.fail("expected nothing after the closing brace");
    return block;
  }

 private:
  using Kind = Operand::Kind;

  Block parse_block(int depth) {
    if (depth > kDeepestNesting) lexer_.fail("blocks nest deeper than the limit of 64");
    lexer_.expect("{");
    Block block;
    while (!lexer_.accept("}")) {
      if (!lexer_.accept(";")) block.statements.push_back(parse_statement(depth));
    }
    return block;
  }

  Statement parse_statement(int depth) {
    if (lexer_.at("{")) return {parse_block(depth + 1)};
    if (lexer_.accept(".loc")) return {parse_location()};
    if (lexer_.at(".pragma")) return {parse_pragma(lexer_)};
    if (lexer_.at(Token::Kind::dotted)) return {parse_declaration(lexer_, parse_linkage(lexer_))};
    std::optional<Guard> guard;
    if (lexer_.accept("@")) {
      const bool is_negated = lexer_.accept("!");
      guard = {lexer_.expect(Token::Kind::name, "a predicate"), is_negated};
    }
    const std::string_view name = lexer_.expect(Token::Kind::name, "an instruction");
    if (!guard && lexer_.accept(":")) return parse_labelled(name);
    return {parse_instruction(guard, name)};
  }

  Statement parse_labelled(std::string_view label) {
    Statement statement{Label{label}};
    if (lexer_.accept(".callprototype")) {
      statement.node = CallPrototype{label, parse_signature(lexer_)};
    } else if (lexer_.at(".calltargets") || lexer_.at(".branchtargets")) {
      const bool is_for_calls = lexer_.next().text == ".calltargets";
      statement.node = TargetList{label, is_for_calls, parse_list(lexer_, Token::Kind::name, "a target")};
    } else {
      return statement;
    }
    lexer_.expect(";");
    return statement;
  }

  Instruction parse_instruction(std::optional<Guard> guard, std::string_view opcode) {
    Instruction instruction{.guard = guard, .mnemonic = std::string(opcode)};
    while (lexer_.at(Token::Kind::dotted)) instruction.mnemonic += lexer_.next().text;
    instruction.operands.reserve(3);
    while (!lexer_.accept(";")) {
      if (!instruction.operands.empty()) lexer_.expect(",");
      const bool is_list = opcode == "call" && lexer_.accept("(");
      Operand operand = is_list ? parse_parts(Kind::list, ")", 0) : parse_operand(0);
      if (lexer_.accept("|")) operand = {.kind = Kind::pair, .parts = {operand, parse_operand(0)}};
      instruction.operands.push_back(std::move(operand));
    }
    return instruction;
  }

  Operand parse_parts(Kind kind, std::string_view closer, int depth) {
    if (depth > 2) lexer_.fail("operands nest too deeply");
    Operand whole{.kind = kind};
    while (!lexer_.accept(closer)) {
      if (!whole.parts.empty()) lexer_.expect(",");
      whole.parts.push_back(parse_operand(depth + 1));
    }
    return whole;
  }

  Operand parse_operand(int depth) {
    if (lexer_.accept("{")) return parse_parts(Kind::vector, "}", depth);
    if (lexer_.accept("[")) {
      Operand address = parse_parts(Kind::address, "]", depth);
      if (address.parts.empty()) lexer_.fail("expected an address before this");
      return address;
    }
    const bool has_sign = lexer_.at("!") || at_negated_name();
    if (!has_sign && at_constant(lexer_)) return {.kind = Kind::constant, .constant = parse_constant(lexer_)};
    Operand operand{.sign = has_sign ? lexer_.next().text[0] : '\0',
                    .name = lexer_.expect(Token::Kind::name, "an operand")};
    if (lexer_.at(Token::Kind::dotted)) operand.selector = lexer_.next().text;
    if (lexer_.at("+") || lexer_.at("-")) operand.displacement = parse_integer(lexer_);
    return operand;
  }

  // The video instructions can negate a register, as in `vmad d, -a, b, c`.
  bool at_negated_name() const {
    if (!lexer_.at("-")) return false;
    Lexer ahead = lexer_;
    ahead.next();
    return ahead.at(Token::Kind::name) && !at_constant(ahead);
  }

  SourcePosition parse_position() {
    const uint32_t file = parse_count(lexer_);
    const uint32_t line = parse_count(lexer_);
    const uint32_t column = parse_count(lexer_);
    return {file, line, column};
  }

  Location parse_location() {
    Location location{.position = parse_position()};
    if (!lexer_.accept(",")) return location;
    lexer_.expect("function_name");
    const std::string_view label = lexer_.expect(Token::Kind::name, "a label");
    const int64_t displacement = parse_displacement(lexer_);
    lexer_.expect(",");
    lexer_.expect("inlined_at");
    location.inlining = {label, displacement, parse_position()};
    return location;
  }

  Lexer lexer_;
};

}  // namespace

Block parse_body(std::string_view module_text, std::string_view body_text) {
  return BodyParser(Lexer(module_text, body_text)).parse_whole();
}

}  // namespace warpcheck::ptx::tree
