#include "ptx/flatten.hpp"

#include <charconv>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "ptx/symbols.hpp"

namespace warpcheck::ptx {
namespace {

class Flattener {
 public:
  Flattener(std::string_view module_text, const Function& function) : module_text_(module_text), scopes_(1) {
    for (const Variable& result : function.results) declare(result);
    for (const Variable& parameter : function.parameters) declare(parameter);
  }

  FlatBody flatten(tree::Block& block) && {
    add(block);
    return {std::move(body_), std::move(positions_)};
  }

 private:
  using Kind = Operand::Kind;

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

  void add(tree::Block& block) {
    scopes_.emplace_back();
    const size_t first = body_.instructions.size();
    for (auto statement = block.statements.begin(); statement != block.statements.end(); ++statement) {
      if (std::holds_alternative<tree::Instruction>(statement->node))
        positions_.push_back({&block, statement});
      std::visit([this](auto& node) { this->add(node); }, statement->node);
    }
    // A label may be used before it is defined, so its uses are resolved at the end of its block.
    if (!scopes_.back().labels.empty()) {
      for (size_t index = first; index < body_.instructions.size(); ++index) {
        for (Operand& operand : body_.instructions[index].operands) resolve_labels(operand);
      }
    }
    scopes_.pop_back();
  }

  void add(const tree::Instruction& node) {
    Instruction instruction{
        .mnemonic = node.mnemonic, .location = location_, .used_bytes = std::exchange(used_bytes_, 0)};
    if (node.guard) instruction.guard = resolve(*node.guard);
    instruction.operands = resolve(node.operands);
    body_.instructions.push_back(std::move(instruction));
  }

  void add(const tree::Label& label) {
    define_label(label.name,
                 {.kind = Kind::label, .index = static_cast<uint32_t>(body_.instructions.size())});
  }

  // An indirect call is checked against the function that it reaches, so what it promises is not needed.
  void add(const tree::CallPrototype& prototype) { define_label(prototype.label, {}); }

  void add(const tree::TargetList& list) {
    if (list.is_for_calls) return define_label(list.label, {});
    Operand table{.kind = Kind::list};
    for (const std::string_view target : list.targets) table.parts.push_back(look_up(target));
    define_label(list.label, std::move(table));
  }

  void add(const tree::Declaration& declaration) {
    const tree::Storage& storage = declaration.storage;
    for (const tree::Declarator& declarator : declaration.declarators) {
      if (storage.space) {
        declare(variable_of(module_text_, declaration.linkage, storage, declarator));
      } else if (storage.vector_length != 1 || !declarator.dimensions.empty()) {
        fail_at(module_text_, declarator.name, "a vector or an array of registers is not supported");
      } else if (declarator.count) {
        scopes_.back().ranges[declarator.name] = {storage.type, *declarator.count};
      } else {
        define(declarator.name, new_register(declarator.name, storage.type));
      }
    }
  }

  void add(const tree::Location& node) {
    Location location{.file = node.position.file, .line = node.position.line};
    if (node.inlining) {
      const tree::SourcePosition& caller = node.inlining->caller;
      const auto known = latest_at_.find(caller);
      location.function_label = node.inlining->function_label;
      location.inlined_at =
          known != latest_at_.end() ? known->second : intern({.file = caller.file, .line = caller.line});
    }
    // Line 0 marks code that the compiler merged from several lines. The line before it is the best guess.
    if (location.line != 0) location_ = intern(location);
    latest_at_[node.position] = location_;
  }

  // When the compiler widens a load, a pragma before it says which of the bytes the program needs.
  void add(const tree::Pragma& pragma) {
    constexpr std::string_view kUsedBytes = "\"used_bytes_mask ";
    for (const std::string_view quoted : pragma.strings) {
      if (!quoted.starts_with(kUsedBytes)) continue;
      Lexer mask(module_text_, quoted.substr(kUsedBytes.size(), quoted.size() - kUsedBytes.size() - 1));
      used_bytes_ = parse_count(mask);
    }
  }

  Operand resolve(const tree::Guard& node) {
    Operand guard = look_up(node.predicate);
    if (guard.kind != Kind::reg || body_.registers[guard.index] != Type::pred)
      fail_at(module_text_, node.predicate, "an instruction's guard must be a predicate register");
    guard.negated = node.is_negated;
    return guard;
  }

  std::vector<Operand> resolve(const std::vector<tree::Operand>& nodes) {
    std::vector<Operand> operands;
    operands.reserve(nodes.size());
    for (const tree::Operand& node : nodes) operands.push_back(resolve(node));
    return operands;
  }

  Operand resolve(const tree::Operand& node) {
    switch (node.kind) {
      case tree::Operand::Kind::name:
        return resolve_name(node);
      case tree::Operand::Kind::constant:
        return {.kind = node.constant.is_integer()                  ? Kind::integer
                        : node.constant.kind == Constant::Kind::f32 ? Kind::f32
                                                                    : Kind::f64,
                .value = static_cast<int64_t>(node.constant.bits)};
      case tree::Operand::Kind::address: {
        Operand address{.kind = Kind::address, .parts = resolve(node.parts)};
        address.value = std::exchange(address.parts.at(0).value, 0);
        return address;
      }
      case tree::Operand::Kind::vector:
        return {.kind = Kind::vector, .parts = resolve(node.parts)};
      case tree::Operand::Kind::list:
        return {.kind = Kind::list, .parts = resolve(node.parts)};
      default:
        return {.kind = Kind::pair, .parts = resolve(node.parts)};
    }
  }

  Operand resolve_name(const tree::Operand& node) {
    Operand operand = look_up(node.name);
    if (node.sign == '-' && operand.kind != Kind::reg)
      fail_at(module_text_, node.name, "expected a number or a register after the minus sign");
    operand.negated = node.sign != 0;
    operand.selector = node.selector;
    operand.value = node.displacement.value_or(0);
    return operand;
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
      fail_at(module_text_, name, std::string(name) + " is declared twice");
    }
  }

  void declare(Variable variable) {
    const auto index = static_cast<uint32_t>(body_.variables.size());
    define(variable.name, {.kind = Kind::variable, .index = index, .name = variable.name});
    body_.variables.push_back(std::move(variable));
  }

  void define_label(std::string_view name, Operand target) {
    if (!scopes_.back().labels.emplace(name, std::move(target)).second)
      fail_at(module_text_, name, "the label " + std::string(name) + " is defined twice");
  }

  uint32_t intern(const Location& location) {
    const auto [entry, is_new] = interned_.try_emplace(
        {location.file, location.line, location.inlined_at, location.function_label}, body_.locations.size());
    if (is_new) body_.locations.push_back(location);
    return entry->second;
  }

  std::string_view module_text_;
  Body body_;
  std::vector<TreePosition> positions_;
  std::vector<Scope> scopes_;
  uint32_t location_ = 0;
  uint32_t used_bytes_ = 0;
  std::map<tree::SourcePosition, uint32_t> latest_at_;  // `inlined_at` names an earlier .loc by its position.
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, std::string_view>, uint32_t> interned_;
};

}  // namespace

FlatBody flatten(std::string_view module_text, const Function& function, tree::Block& block) {
  return Flattener(module_text, function).flatten(block);
}

}  // namespace warpcheck::ptx
