#include "ptx/declarations.hpp"

#include <bit>
#include <cstring>

#include "ptx/expressions.hpp"

namespace warpcheck::ptx {
namespace {

constexpr uint64_t kLargestAlignment = 1 << 16;

// What the names of one declaration share.
struct Common {
  Variable variable;
  Type type = Type::b8;
};

Common parse_common(Lexer& lexer, Linkage linkage) {
  const auto space = space_named(lexer.peek().text);
  if (!space) lexer.fail("this kind of declaration is not supported");
  lexer.next();
  Variable variable{.space = *space, .linkage = linkage};
  std::optional<Type> type;
  uint64_t vector = 1;
  uint64_t alignment = 0;
  bool describes_pointee = false;
  while (lexer.at(Token::Kind::dotted)) {
    if (lexer.accept(".align")) {
      const uint64_t bytes = parse_count(lexer, kLargestAlignment);
      if (!std::has_single_bit(bytes)) lexer.fail("an alignment must be a power of two");
      if (!describes_pointee) alignment = bytes;
    } else if (lexer.accept(".attribute")) {
      for (const char* part : {"(", ".managed", ")"}) lexer.expect(part);
      variable.managed = true;
    } else if (lexer.accept(".ptr")) {
      describes_pointee = true;
      if (space_named(lexer.peek().text)) lexer.next();
    } else if (lexer.at(".v2") || lexer.at(".v4")) {
      vector = lexer.next().text[2] - '0';
    } else {
      type = type_named(lexer.peek().text);
      if (!type || *type == Type::pred) lexer.fail("this type of variable is not supported");
      lexer.next();
    }
  }
  if (!type) lexer.fail("expected a type");
  variable.size = size_of(*type) * vector;
  variable.alignment = alignment != 0 ? alignment : variable.size;
  if (*type != Type::b8) variable.element = type;
  return {variable, *type};
}

// Returns false if the first dimension is left open.
bool parse_name_and_dimensions(Lexer& lexer, Variable& variable) {
  variable.name = lexer.expect(Token::Kind::name, "a name");
  bool is_sized = true;
  while (lexer.accept("[")) {
    if (lexer.at("]")) {
      is_sized = false;
    } else {
      variable.size *= parse_count(lexer, kLargestVariable / std::max<uint64_t>(variable.size, 1));
    }
    lexer.expect("]");
  }
  return is_sized;
}

Relocation parse_address(Lexer& lexer, uint64_t offset, uint32_t size) {
  Relocation relocation{.offset = offset, .size = size, .symbol = lexer.expect(Token::Kind::name, "a value")};
  if (relocation.symbol == "generic" && lexer.accept("(")) {
    relocation.generic = true;
    relocation.symbol = lexer.expect(Token::Kind::name, "a name");
    lexer.expect(")");
  }
  relocation.addend = parse_displacement(lexer);
  return relocation;
}

void parse_element(Lexer& lexer, Variable& variable, Type type) {
  const uint64_t offset = variable.initial.size();
  const uint32_t size = size_of(type);
  variable.initial.resize(offset + size);
  if (!at_constant(lexer))
    return variable.relocations.push_back(parse_address(lexer, offset, std::min(size, 8U)));
  uint64_t bits = bits_of(parse_constant(lexer), type);
  if (lexer.accept("(")) {  // 0xFF00(symbol) picks one byte.
    const uint32_t shift = std::countr_zero(bits) % 64;
    if (at_constant(lexer)) {
      bits = (bits & static_cast<uint64_t>(parse_integer(lexer))) >> shift;
    } else {
      variable.relocations.push_back(parse_address(lexer, offset, 1));
      variable.relocations.back().shift = shift;
    }
    lexer.expect(")");
  }
  std::memcpy(&variable.initial[offset], &bits, std::min(size, 8U));
}

void parse_initializer(Lexer& lexer, Variable& variable, Type type) {
  if (!lexer.accept("{")) return parse_element(lexer, variable, type);
  if (lexer.at("{")) lexer.fail("nested initializers are not supported");
  do {
    if (!lexer.at("}")) parse_element(lexer, variable, type);
  } while (lexer.accept(","));
  lexer.expect("}");
}

std::vector<Variable> parse_parameters(Lexer& lexer) {
  std::vector<Variable> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    Variable parameter = parse_common(lexer, Linkage::internal).variable;
    if (!parse_name_and_dimensions(lexer, parameter)) parameter.size = 0;
    parameters.push_back(std::move(parameter));
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

void parse_function_directive(Lexer& lexer, Function& function) {
  if (lexer.at(".pragma")) {
    parse_pragma(lexer);
    return;
  }
  const std::string_view directive = lexer.next().text;
  std::vector<uint32_t> numbers;
  while (lexer.at(Token::Kind::number)) {
    numbers.push_back(parse_count(lexer, 1 << 20));
    lexer.accept(",");
  }
  if (directive == ".maxntid" || directive == ".reqntid") {
    numbers.resize(3, 1);
    function.most_threads = uint64_t{numbers[0]} * numbers[1] * numbers[2];
    if (directive == ".reqntid") function.required_shape = numbers;
  }
  // The others only guide register allocation.
  function.needs_cluster |= directive == ".explicitcluster" || directive == ".reqnctapercluster";
}

}  // namespace

Linkage parse_linkage(Lexer& lexer) {
  if (lexer.accept(".visible")) return Linkage::visible;
  if (lexer.accept(".weak") || lexer.accept(".common")) return Linkage::weak;
  return lexer.accept(".extern") ? Linkage::external : Linkage::internal;
}

std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage) {
  const Common common = parse_common(lexer, linkage);
  std::vector<Variable> variables;
  do {
    Variable variable = common.variable;
    const bool is_sized = parse_name_and_dimensions(lexer, variable);
    if (lexer.accept("=")) parse_initializer(lexer, variable, common.type);
    if (!is_sized) variable.size = variable.initial.size();
    if (variable.initial.size() > variable.size) lexer.fail("the initializer is larger than its variable");
    variables.push_back(std::move(variable));
  } while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

Function parse_function(Lexer& lexer, Linkage linkage) {
  Function function{.linkage = linkage, .is_kernel = lexer.next().text == ".entry"};
  function.results = parse_parameters(lexer);
  function.name = lexer.expect(Token::Kind::name, "a function's name");
  function.parameters = parse_parameters(lexer);
  while (lexer.at(Token::Kind::dotted)) parse_function_directive(lexer, function);
  if (!lexer.accept(";")) function.body_text = lexer.skip_braces();
  return function;
}

std::string_view parse_pragma(Lexer& lexer) {
  lexer.expect(".pragma");
  std::string_view text;
  do {
    text = lexer.expect(Token::Kind::string, "a string");
  } while (lexer.accept(","));
  lexer.expect(";");
  return text;
}

}  // namespace warpcheck::ptx
