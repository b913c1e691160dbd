#include "ptx/body_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "ptx/declarations.hpp"
#include "ptx/expressions.hpp"

namespace warpcheck::ptx {
namespace {

using Kind = Operand::Kind;

constexpr std::array<std::string_view, 3> kStackOpcodes{"alloca", "stacksave", "stackrestore"};
constexpr uint64_t kArenaSize = 16 << 10;

class BodyParser {
 public:
  BodyParser(std::string_view module_text, const Function& function)
      : lexer_(module_text, function.body_text) {
    scopes_.emplace_back();
    for (const Variable& result : function.results) declare(result);
    for (const Variable& parameter : function.parameters) declare(parameter);
    if (std::ranges::any_of(kStackOpcodes, [&](std::string_view opcode) {
          return function.body_text.find(std::string(opcode) + ".u64") != std::string_view::npos;
        })) {
      declare_arena();
    }
  }

  Body parse() && {
    parse_block();
    return std::move(body_);
  }

 private:
  // `.reg .b32 %r<9>` declares %r0 to %r8. Each becomes a register when it is first used.
  struct RegisterRange {
    Type type;
    uint64_t count;
  };

  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, RegisterRange> ranges;
    std::unordered_map<std::string_view, Operand> labels;
  };

  using Position = std::tuple<uint32_t, uint32_t, uint32_t>;  // File, line, column.

  // The memory that alloca hands out, and a register that counts how much of it is in use.
  void declare_arena() {
    declare({.name = "alloca()", .space = Space::local, .alignment = 256, .size = kArenaSize});
    arena_ = {look_up("alloca()"), new_register("alloca()", Type::u64)};
    body_.instructions.push_back({.mnemonic = "mov.u64", .operands = {arena_[1], {.kind = Kind::integer}}});
  }

  void parse_block() {
    if (scopes_.size() > kDeepestNesting) lexer_.fail("blocks nest deeper than the limit of 64");
    lexer_.expect("{");
    scopes_.emplace_back();
    const size_t first = body_.instructions.size();
    while (!lexer_.accept("}")) parse_statement();
    // A label may be used before it is defined, so its uses wait for the end of its block.
    if (!scopes_.back().labels.empty()) {
      for (size_t index = first; index < body_.instructions.size(); ++index) {
        for (Operand& operand : body_.instructions[index].operands) resolve_labels(operand);
      }
    }
    scopes_.pop_back();
  }

  void resolve_labels(Operand& operand) {
    const auto& labels = scopes_.back().labels;
    if (operand.kind == Kind::symbol || operand.kind == Kind::special) {
      if (const auto found = labels.find(operand.name); found != labels.end()) operand = found->second;
    }
    for (Operand& part : operand.parts) {
      if (part.kind != Kind::symbol) continue;
      const auto found = labels.find(part.name);
      if (found != labels.end() && found->second.kind == Kind::label) part = found->second;
    }
  }

  void parse_statement() {
    if (lexer_.at("{")) return parse_block();
    if (lexer_.accept(";")) return;
    if (lexer_.accept(".loc")) return parse_location();
    if (lexer_.accept(".reg")) return parse_registers();
    if (lexer_.at(".pragma")) return take_pragma(parse_pragma(lexer_));
    if (lexer_.at(Token::Kind::dotted)) {
      const Linkage linkage = parse_linkage(lexer_);
      for (Variable& variable : parse_variables(lexer_, linkage)) declare(std::move(variable));
      return;
    }
    std::optional<Operand> guard;
    if (lexer_.accept("@")) guard = parse_guard();
    const std::string_view name = lexer_.expect(Token::Kind::name, "an instruction");
    if (!guard && lexer_.accept(":")) return parse_labelled(name);
    parse_instruction(name, std::move(guard));
  }

  Operand parse_guard() {
    const bool negated = lexer_.accept("!");
    Operand guard = look_up(lexer_.expect(Token::Kind::name, "a predicate"));
    if (guard.kind != Kind::reg || body_.registers[guard.index] != Type::pred) {
      lexer_.fail("an instruction's guard must be a predicate register");
    }
    guard.negated = negated;
    return guard;
  }

  void parse_labelled(std::string_view name) {
    Operand target{.kind = Kind::label, .index = static_cast<uint32_t>(body_.instructions.size())};
    if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) {
      // An indirect call is checked against the function that it reaches.
      while (!lexer_.accept(";")) lexer_.next();
      target = {};
    } else if (lexer_.accept(".branchtargets")) {
      target = parse_parts(Kind::list, ";", 0);
    }
    if (!scopes_.back().labels.emplace(name, std::move(target)).second) {
      lexer_.fail("the label " + std::string(name) + " is defined twice");
    }
  }

  void parse_instruction(std::string_view opcode, std::optional<Operand> guard) {
    Instruction instruction{.mnemonic = std::string(opcode),
                            .guard = std::move(guard),
                            .location = location_,
                            .used_bytes = std::exchange(used_bytes_, 0)};
    while (lexer_.at(Token::Kind::dotted)) instruction.mnemonic += lexer_.next().text;
    while (!lexer_.accept(";")) {
      if (!instruction.operands.empty()) lexer_.expect(",");
      const bool is_list = opcode == "call" && lexer_.accept("(");
      Operand operand = is_list ? parse_parts(Kind::list, ")", 0) : parse_operand(0);
      if (lexer_.accept("|")) operand = {.kind = Kind::pair, .parts = {operand, parse_operand(0)}};
      instruction.operands.push_back(std::move(operand));
    }
    if (!arena_.empty() && std::ranges::count(kStackOpcodes, opcode) != 0)
      instruction.operands.insert(instruction.operands.end(), arena_.begin(), arena_.end());
    body_.instructions.push_back(std::move(instruction));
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
      address.value = std::exchange(address.parts[0].value, 0);
      return address;
    }
    const bool is_minus = lexer_.at("-") && names_register_next();
    if (!is_minus && at_constant(lexer_)) return parse_constant(lexer_);
    const bool negated = lexer_.accept(is_minus ? "-" : "!");
    Operand operand = look_up(lexer_.expect(Token::Kind::name, "an operand"));
    operand.negated = negated;
    if (lexer_.at(Token::Kind::dotted)) operand.selector = lexer_.next().text;
    operand.value = parse_displacement(lexer_);
    return operand;
  }

  bool names_register_next() {
    Lexer ahead = lexer_;
    ahead.next();
    return ahead.at(Token::Kind::name) && look_up(ahead.peek().text).kind == Kind::reg;
  }

  Operand look_up(std::string_view name) {
    if (name == "_") return {};
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    uint64_t number = 0;
    const bool is_numbered =
        std::from_chars(name.data() + digits, name.data() + name.size(), number).ec == std::errc();
    for (auto& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.names.find(name); found != scope.names.end()) return found->second;
      if (!is_numbered) continue;
      const auto range = scope.ranges.find(name.substr(0, digits));
      if (range != scope.ranges.end() && number < range->second.count) {
        return scope.names[name] = new_register(name, range->second.type);
      }
    }
    return {.kind = name[0] == '%' ? Kind::special : Kind::symbol, .name = name};
  }

  Operand new_register(std::string_view name, Type type) {
    body_.registers.push_back(type);
    return {.kind = Kind::reg, .index = static_cast<uint32_t>(body_.registers.size() - 1), .name = name};
  }

  void define(std::string_view name, Operand operand) {
    if (!scopes_.back().names.emplace(name, std::move(operand)).second) {
      lexer_.fail(std::string(name) + " is declared twice");
    }
  }

  void declare(Variable variable) {
    const auto index = static_cast<uint32_t>(body_.variables.size());
    define(variable.name, {.kind = Kind::variable, .index = index, .name = variable.name});
    body_.variables.push_back(std::move(variable));
  }

  void parse_registers() {
    const auto type = type_named(lexer_.peek().text);
    if (!type) lexer_.fail("this type of register is not supported");
    lexer_.next();
    do {
      const std::string_view name = lexer_.expect(Token::Kind::name, "a register's name");
      if (lexer_.accept("<")) {
        scopes_.back().ranges[name] = {*type, parse_count(lexer_)};
        lexer_.expect(">");
      } else {
        define(name, new_register(name, *type));
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  Position parse_position() {
    const uint32_t file = parse_count(lexer_);
    const uint32_t line = parse_count(lexer_);
    return {file, line, parse_count(lexer_)};
  }

  void parse_location() {
    const Position position = parse_position();
    Location location{.file = std::get<0>(position), .line = std::get<1>(position)};
    if (lexer_.accept(",")) {
      lexer_.expect("function_name");
      location.function_label = lexer_.expect(Token::Kind::name, "a label");
      parse_displacement(lexer_);
      lexer_.expect(",");
      lexer_.expect("inlined_at");
      const Position caller = parse_position();
      const auto known = latest_at_.find(caller);
      location.inlined_at = known != latest_at_.end()
                                ? known->second
                                : intern({.file = std::get<0>(caller), .line = std::get<1>(caller)});
    }
    // Line 0 marks code that the compiler merged from several lines. The line before it is the best lead.
    if (location.line != 0) location_ = intern(location);
    latest_at_[position] = location_;
  }

  uint32_t intern(const Location& location) {
    const auto [entry, is_new] = interned_.try_emplace(
        {location.file, location.line, location.inlined_at, location.function_label}, body_.locations.size());
    if (is_new) body_.locations.push_back(location);
    return entry->second;
  }

  void take_pragma(std::string_view quoted) {
    constexpr std::string_view kUsedBytes = "\"used_bytes_mask ";
    if (!quoted.starts_with(kUsedBytes)) return;
    Lexer mask(quoted, quoted.substr(kUsedBytes.size(), quoted.size() - kUsedBytes.size() - 1));
    used_bytes_ = parse_count(mask);
  }

  Lexer lexer_;
  Body body_;
  std::vector<Scope> scopes_;
  std::vector<Operand> arena_;
  uint32_t location_ = 0;
  uint32_t used_bytes_ = 0;
  std::map<Position, uint32_t> latest_at_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, std::string_view>, uint32_t> interned_;
};

}  // namespace

Body parse_body(std::string_view module_text, const Function& function) {
  return BodyParser(module_text, function).parse();
}

}  // namespace warpcheck::ptx
