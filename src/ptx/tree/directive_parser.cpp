#include "ptx/tree/directive_parser.hpp"

#include "ptx/tree/declaration_parser.hpp"

namespace warpcheck::ptx::tree {
namespace {

File parse_file(Lexer& lexer) {
  File file{.index = static_cast<uint32_t>(parse_count(lexer))};
  file.path.push_back(lexer.expect(Token::Kind::string, "a path"));
  if (lexer.at(Token::Kind::string)) file.path.push_back(lexer.next().text);
  while (lexer.accept(",")) file.time_and_size.push_back(parse_count(lexer, UINT64_MAX));
  return file;
}

Alias parse_alias(Lexer& lexer) {
  const std::string_view name = lexer.expect(Token::Kind::name, "a name");
  lexer.expect(",");
  return {name, lexer.expect(Token::Kind::name, "a name")};
}

Function parse_function(Lexer& lexer, Linkage linkage) {
  Function function{
      .linkage = linkage, .is_kernel = lexer.next().text == ".entry", .signature = parse_signature(lexer)};
  if (!lexer.accept(";")) function.body_text = lexer.skip_braces();
  return function;
}

Directive parse_directive(Lexer& lexer) {
  if (lexer.accept(".target")) return Target{parse_list(lexer, Token::Kind::name, "a target")};
  if (lexer.accept(".address_size")) return AddressSize{static_cast<uint32_t>(parse_count(lexer))};
  if (lexer.accept(".file")) return parse_file(lexer);
  if (lexer.accept(".section")) return Section{.name = lexer.next().text, .text = lexer.skip_braces()};
  if (lexer.accept(".alias")) return parse_alias(lexer);
  if (lexer.at(".pragma")) return parse_pragma(lexer);
  const Linkage linkage = parse_linkage(lexer);
  if (lexer.at(".entry") || lexer.at(".func")) return parse_function(lexer, linkage);
  return parse_declaration(lexer, linkage);
}

// A label here may be the name of a section, which begins with a dot.
Datum parse_datum(Lexer& lexer) {
  if (at_constant(lexer)) return {.addend = parse_constant(lexer)};
  if (!lexer.at(Token::Kind::name) && !lexer.at(Token::Kind::dotted))
    lexer.fail("expected a number or a label");
  Datum datum{.label = lexer.next().text};
  if (lexer.accept("-")) datum.base = lexer.expect(Token::Kind::name, "a label");
  if (lexer.at("+")) datum.addend.bits = parse_integer(lexer);
  return datum;
}

SectionEntry parse_entry(Lexer& lexer) {
  if (lexer.at(Token::Kind::name)) {
    const Label label{lexer.next().text};
    lexer.expect(":");
    return label;
  }
  const auto type = type_named(lexer.peek().text);
  if (!type) lexer.fail("expected a label or a type");
  lexer.next();
  Data data{.type = *type};
  do {
    data.values.push_back(parse_datum(lexer));
  } while (lexer.accept(","));
  return data;
}

}  // namespace

void for_each_directive(std::string_view module_text, const std::function<void(Directive&&)>& take) {
  Lexer lexer(module_text, module_text);
  lexer.expect(".version");
  take(Version{lexer.expect(Token::Kind::number, "a version")});
  while (!lexer.at(Token::Kind::end)) {
    if (!lexer.accept(";")) take(parse_directive(lexer));
  }
}

void for_each_entry(std::string_view module_text, const Section& section,
                    const std::function<void(SectionEntry&&)>& take) {
  Lexer lexer(module_text, section.text);
  lexer.expect("{");
  while (!lexer.accept("}")) take(parse_entry(lexer));
}

}  // namespace warpcheck::ptx::tree
