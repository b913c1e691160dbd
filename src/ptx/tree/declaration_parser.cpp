#include "ptx/tree/declaration_parser.hpp"

#include <bit>
#include <cstring>

namespace warpcheck::ptx::tree {
namespace {

constexpr uint64_t kLargestAlignment = 1 << 16;

Storage parse_storage(Lexer& lexer) {
  Storage storage{.space = space_named(lexer.peek().text)};
  if (!storage.space && !lexer.at(".reg")) lexer.fail("this kind of declaration is not supported");
  lexer.next();
  std::optional<Type> type;
  while (lexer.at(Token::Kind::dotted)) {
    if (lexer.accept(".align")) {
      const uint64_t bytes = parse_count(lexer, kLargestAlignment);
      if (!std::has_single_bit(bytes)) lexer.fail("an alignment must be a power of two");
      (storage.pointee ? storage.pointee->alignment : storage.alignment) = bytes;
    } else if (lexer.accept(".attribute")) {
      for (const char* part : {"(", ".managed", ")"}) lexer.expect(part);
      storage.is_managed = true;
    } else if (lexer.accept(".ptr")) {
      const auto space = space_named(lexer.peek().text);
      if (space) lexer.next();
      storage.pointee = {.space = space.value_or(Space::generic)};
    } else if (lexer.at(".v2") || lexer.at(".v4")) {
      storage.vector_length = lexer.next().text[2] - '0';
    } else {
      type = type_named(lexer.peek().text);
      if (!type && !storage.space) lexer.fail("this type of register is not supported");
      if (!type || (type == Type::pred && storage.space))
        lexer.fail("this type of variable is not supported");
      lexer.next();
    }
  }
  if (!type) lexer.fail("expected a type");
  storage.type = *type;
  return storage;
}

Declarator parse_name_and_dimensions(Lexer& lexer) {
  Declarator declarator{.name = lexer.expect(Token::Kind::name, "a name")};
  if (lexer.accept("<")) {
    declarator.count = parse_count(lexer);
    lexer.expect(">");
  }
  while (lexer.accept("[")) {
    std::optional<uint64_t>& dimension = declarator.dimensions.emplace_back();
    if (!lexer.at("]")) dimension = parse_count(lexer, kLargestVariable);
    lexer.expect("]");
  }
  return declarator;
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

void parse_element(Lexer& lexer, Initializer& initializer, Type type) {
  const uint64_t offset = initializer.bytes.size();
  const uint32_t size = size_of(type);
  initializer.bytes.resize(offset + size);
  if (!at_constant(lexer))
    return initializer.relocations.push_back(parse_address(lexer, offset, std::min(size, 8U)));
  uint64_t bits = bits_of(parse_constant(lexer), type);
  if (lexer.accept("(")) {  // A mask, as in 0xFF00(symbol), picks one byte.
    const uint32_t shift = std::countr_zero(bits) % 64;
    if (at_constant(lexer)) {
      bits = (bits & static_cast<uint64_t>(parse_integer(lexer))) >> shift;
    } else {
      initializer.relocations.push_back(parse_address(lexer, offset, 1));
      initializer.relocations.back().shift = shift;
    }
    lexer.expect(")");
  }
  std::memcpy(&initializer.bytes[offset], &bits, std::min(size, 8U));
}

Initializer parse_initializer(Lexer& lexer, Type type) {
  Initializer initializer{.has_braces = lexer.accept("{")};
  if (!initializer.has_braces) {
    parse_element(lexer, initializer, type);
    return initializer;
  }
  if (lexer.at("{")) lexer.fail("nested initializers are not supported");
  do {
    if (!lexer.at("}")) parse_element(lexer, initializer, type);
  } while (lexer.accept(","));
  lexer.expect("}");
  return initializer;
}

std::vector<Parameter> parse_parameters(Lexer& lexer) {
  std::vector<Parameter> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    parameters.push_back({parse_storage(lexer), parse_name_and_dimensions(lexer)});
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

Attribute parse_attribute(Lexer& lexer) {
  Attribute attribute{.name = lexer.next().text};
  while (lexer.at(Token::Kind::number)) {
    attribute.numbers.push_back(parse_count(lexer, 1 << 20));
    lexer.accept(",");
  }
  return attribute;
}

}  // namespace

Linkage parse_linkage(Lexer& lexer) {
  if (lexer.accept(".visible")) return Linkage::visible;
  if (lexer.accept(".weak")) return Linkage::weak;
  if (lexer.accept(".common")) return Linkage::common;
  return lexer.accept(".extern") ? Linkage::external : Linkage::internal;
}

Declaration parse_declaration(Lexer& lexer, Linkage linkage) {
  Declaration declaration{.linkage = linkage, .storage = parse_storage(lexer)};
  do {
    Declarator& declarator = declaration.declarators.emplace_back(parse_name_and_dimensions(lexer));
    if (declaration.storage.space && lexer.accept("="))
      declarator.initializer = parse_initializer(lexer, declaration.storage.type);
  } while (lexer.accept(","));
  lexer.expect(";");
  return declaration;
}

Signature parse_signature(Lexer& lexer) {
  Signature signature{.results = parse_parameters(lexer),
                      .name = lexer.expect(Token::Kind::name, "a function's name"),
                      .parameters = parse_parameters(lexer)};
  while (lexer.at(Token::Kind::dotted)) {
    if (lexer.at(".pragma")) {
      signature.directives.emplace_back(parse_pragma(lexer));
    } else {
      signature.directives.emplace_back(parse_attribute(lexer));
    }
  }
  return signature;
}

Pragma parse_pragma(Lexer& lexer) {
  lexer.expect(".pragma");
  Pragma pragma{parse_list(lexer, Token::Kind::string, "a string")};
  lexer.expect(";");
  return pragma;
}

std::vector<std::string_view> parse_list(Lexer& lexer, Token::Kind kind, const char* what) {
  std::vector<std::string_view> tokens;
  do {
    tokens.push_back(lexer.expect(kind, what));
  } while (lexer.accept(","));
  return tokens;
}

}  // namespace warpcheck::ptx::tree
