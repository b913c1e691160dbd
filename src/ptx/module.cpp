#include "ptx/module.hpp"

#include <charconv>

#include "ptx/body_parser.hpp"
#include "ptx/contraction.hpp"
#include "ptx/declarations.hpp"
#include "ptx/error.hpp"
#include "ptx/expressions.hpp"

namespace warpcheck::ptx {
namespace {

template <class Map>
const typename Map::mapped_type* find_in(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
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

// As with -G, which also has ptxas leave the code as it is.
bool is_for_debugging(std::string_view text) {
  const std::string_view target = text.substr(text.find(".target"));
  return target.substr(0, target.find('\n')).find("debug") != std::string_view::npos;
}

}  // namespace

Module::Module(std::string text) : text_(std::move(text)) {
  Lexer lexer(text_, text_);
  lexer.expect(".version");
  lexer.expect(Token::Kind::number, "a version");
  while (!lexer.at(Token::Kind::end)) parse_directive(lexer);
  if (arch_ == 0) throw Error("the PTX has no .target");
  if (!has_wide_addresses_) throw Error("PTX with 32-bit addresses is not supported");
}

const Function* Module::function(std::string_view name) const {
  const auto* aliased = find_in(aliases_, name);
  return find_in(functions_, aliased != nullptr ? *aliased : name);
}

const Variable* Module::variable(std::string_view name) const { return find_in(variables_, name); }

const Body& Module::body_of(const Function& function) {
  if (const Body* body = find_in(bodies_, &function)) return *body;
  Body body = parse_body(text_, function);
  if (!is_for_debugging(text_)) contract_products(body);
  return bodies_.emplace(&function, std::move(body)).first->second;
}

std::vector<SourceFrame> Module::source_of(const Function& function, const Body& body,
                                           uint32_t location) const {
  std::vector<SourceFrame> frames;
  do {
    const Location& place = body.locations[location];
    const auto* file = find_in(files_, place.file);
    const auto* inlined = find_in(debug_strings_, place.function_label);
    frames.push_back({.file = file != nullptr ? *file : "",
                      .line = file != nullptr ? static_cast<int>(place.line) : 0,
                      .symbol = inlined != nullptr ? *inlined : std::string(function.name)});
    location = place.inlined_at;
  } while (location != 0);
  return frames;
}

void Module::parse_directive(Lexer& lexer) {
  if (lexer.accept(".target")) {
    parse_target(lexer);
  } else if (lexer.accept(".address_size")) {
    has_wide_addresses_ = parse_count(lexer) == 64;
  } else if (lexer.accept(".file")) {
    parse_file(lexer);
  } else if (lexer.accept(".section")) {
    if (lexer.next().text == ".debug_str") return parse_debug_strings(lexer);
    lexer.skip_braces();
  } else if (lexer.at(".pragma")) {
    parse_pragma(lexer);
  } else if (lexer.accept(".alias")) {
    const std::string_view alias = lexer.expect(Token::Kind::name, "a name");
    lexer.expect(",");
    aliases_[alias] = lexer.expect(Token::Kind::name, "a name");
  } else if (!lexer.accept(";")) {
    parse_definition(lexer);
  }
}

void Module::parse_definition(Lexer& lexer) {
  const Linkage linkage = parse_linkage(lexer);
  if (lexer.at(".entry") || lexer.at(".func")) {
    Function function = parse_function(lexer, linkage);
    const std::string_view name = function.name;
    if (!function.body_text.empty() && !functions_.emplace(name, std::move(function)).second) {
      lexer.fail(std::string(name) + " is defined twice before this");
    }
    return;
  }
  for (Variable& variable : parse_variables(lexer, linkage)) {
    const std::string_view name = variable.name;
    const bool is_dynamic_shared = variable.space == Space::shared && variable.size == 0;
    if (linkage != Linkage::external || is_dynamic_shared) variables_[name] = std::move(variable);
  }
}

void Module::parse_target(Lexer& lexer) {
  do {
    const std::string_view target = lexer.expect(Token::Kind::name, "a target");
    if (target.starts_with("sm_") || target.starts_with("compute_")) {
      std::from_chars(target.data() + target.find('_') + 1, target.data() + target.size(), arch_);
    }
  } while (lexer.accept(","));
}

void Module::parse_file(Lexer& lexer) {
  const uint32_t index = parse_count(lexer);
  std::string path = unquoted(lexer.expect(Token::Kind::string, "a path"));
  if (lexer.at(Token::Kind::string)) path += '/' + unquoted(lexer.next().text);
  files_[index] = std::move(path);
  while (lexer.accept(",")) lexer.next();  // Its time and size.
}

void Module::parse_debug_strings(Lexer& lexer) {
  lexer.expect("{");
  std::string* text = nullptr;
  while (!lexer.accept("}")) {
    if (lexer.at(Token::Kind::name)) {
      text = &debug_strings_[lexer.next().text];
      lexer.expect(":");
      continue;
    }
    lexer.expect(".b8");
    do {
      const auto character = static_cast<char>(parse_integer(lexer));
      if (character == 0) text = nullptr;
      if (text != nullptr) *text += character;
    } while (lexer.accept(","));
  }
}

}  // namespace warpcheck::ptx
