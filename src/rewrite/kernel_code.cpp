#include "rewrite/kernel_code.hpp"

#include <algorithm>
#include <numeric>

#include "ptx/error.hpp"
#include "ptx/flatten.hpp"
#include "ptx/symbols.hpp"
#include "ptx/tree/body_parser.hpp"

namespace warpcheck::rewrite {
namespace {

using ptx::Linkage;
using ptx::Operand;
using ptx::Space;

// A function's address belongs to the module that the driver loaded, and no other module may call it. A twin
// can learn only those that variables start with.
constexpr const char* kHasFunctionPointers = "its code takes the address of a function, or launches a kernel";

bool takes_address_of_function(const ptx::Module& module) {
  const std::string_view text = module.text();
  for (size_t at = text.find("mov."); at != std::string_view::npos; at = text.find("mov.", at + 1)) {
    const std::string_view statement = text.substr(at, text.find(';', at) - at);
    if (module.function(statement.substr(statement.find_last_of(" \t,") + 1)) != nullptr) return true;
  }
  return false;
}

std::multimap<uint32_t, std::string_view> pragmas_in(const ptx::FlatBody& flat) {
  std::multimap<uint32_t, std::string_view> pragmas;
  for (uint32_t index = 0; index < flat.positions.size(); ++index) {
    for (auto [block, before] = flat.positions[index]; before != block->statements.begin();) {
      const auto& node = (--before)->node;
      if (const auto* pragma = std::get_if<ptx::tree::Pragma>(&node)) {
        for (const std::string_view text : pragma->strings) pragmas.emplace(index, text);
      } else if (!std::holds_alternative<ptx::tree::Location>(node)) {
        break;
      }
    }
  }
  return pragmas;
}

}  // namespace

bool fits(const ptx::Function& callee, const ptx::Body& caller, const ptx::Instruction& call) {
  const auto pointer = std::ranges::find(call.operands, Operand::Kind::reg, &Operand::kind);
  const auto matches = [&](const Operand* list, const std::vector<ptx::Variable>& declared) {
    const bool is_given = list != nullptr && list->kind == Operand::Kind::list;
    return std::ranges::equal(is_given ? std::span(list->parts) : std::span<const Operand>(), declared,
                              [&](const Operand& given, const ptx::Variable& own) {
                                return given.kind == Operand::Kind::variable &&
                                       caller.variables[given.index].size == own.size;
                              });
  };
  return !callee.is_kernel && matches(call.operands.data(), callee.results) &&
         matches(pointer + 1 != call.operands.end() ? &pointer[1] : nullptr, callee.parameters);
}

Routine::Routine(const Unit& owner, const ptx::Function& defined, ptx::Body flat)
    : unit(owner), function(defined), body(std::move(flat)) {}

KernelCode::KernelCode(Units units, std::string_view name) : units_(std::move(units)) {
  const auto home =
      std::ranges::find_if(units_, [&](const auto& unit) { return unit->module->function(name); });
  if (home == units_.end()) throw ptx::Error("it has no PTX");
  add_routine(resolve(name, **home));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t index = 0; index < routines_.size(); ++index) link(routines_[index]);
  settle_shared_alignment();
  for (const ptx::Variable& parameter : kernel().function.parameters) {
    argument_offsets_.push_back((arguments_size_ + parameter.alignment - 1) & ~(parameter.alignment - 1));
    arguments_size_ = argument_offsets_.back() + parameter.size;
  }
}

KernelCode::Definition KernelCode::resolve(std::string_view name, const Unit& user) const {
  Definition weak;
  const auto stands = [&](const Unit& unit, Linkage wanted) -> std::optional<Definition> {
    const Definition found{&unit, unit.module->function(name), unit.module->variable(name)};
    if (found.function == nullptr && found.variable == nullptr) return std::nullopt;
    const Linkage linkage = found.function != nullptr ? found.function->linkage : found.variable->linkage;
    if (linkage == Linkage::weak && weak.unit == nullptr) weak = found;
    const bool is_own = &unit == &user && linkage != Linkage::weak;
    return linkage == wanted || is_own ? std::optional(found) : std::nullopt;
  };
  if (const auto own = stands(user, Linkage::internal)) return *own;
  weak = {};
  for (const auto& unit : units_) {
    if (const auto visible = stands(*unit, Linkage::visible)) return *visible;
  }
  return weak;
}

void KernelCode::add_routine(const Definition& definition) {
  if (!routine_indices_.try_emplace(definition.function, routines_.size()).second) return;
  const std::string_view text = definition.unit->module->text();
  ptx::tree::Block block = ptx::tree::parse_body(text, definition.function->body_text);
  ptx::FlatBody flat = ptx::flatten(text, *definition.function, block);
  routines_.emplace_back(*definition.unit, *definition.function, std::move(flat.body)).pragmas =
      pragmas_in(flat);
}

void KernelCode::link(Routine& routine) {
  for (const ptx::Instruction& instruction : routine.body.instructions) {
    if (opcode_of(instruction) == "call") {
      link_call(routine, instruction);
      continue;
    }
    has_foreign_shared_ |= opcode_of(instruction) == "mapa";
    has_generic_parameters_ |= instruction.mnemonic.starts_with("cvta.param");
    for (const Operand& operand : instruction.operands) {
      for (const Operand::Kind kind : {Operand::Kind::variable, Operand::Kind::symbol})
        for_each_part(operand, kind, [&](const Operand& name) { link_name(routine, name); });
      for_each_part(operand, Operand::Kind::special, [&](const Operand& special) {
        has_foreign_shared_ |= special.name.starts_with("%reserved_smem");
        has_workspace_ |= special.name.starts_with("%envreg");
      });
    }
  }
  add_depot_objects(routine);
  routine.first_site = sites_.size();
  std::ranges::copy(sites_in(routine.body, routine.def_use, routine_indices_.at(&routine.function)),
                    std::back_inserter(sites_));
  routine.end_site = sites_.size();
}

void KernelCode::link_call(const Routine& caller, const ptx::Instruction& call) {
  const auto callee = std::ranges::find(call.operands, Operand::Kind::symbol, &Operand::kind);
  if (callee == call.operands.end()) return link_targets(caller, call);
  if (const Definition found = resolve(callee->name, caller.unit); found.function != nullptr)
    return add_routine(found);
  const auto prototype = caller.unit.declarations.find(callee->name);
  if (prototype == caller.unit.declarations.end()) throw ptx::Error("it calls a function that has no PTX");
  externals_.try_emplace(callee->name, ptx::function_of(caller.unit.module->text(), prototype->second));
}

void KernelCode::link_targets(const Routine& caller, const ptx::Instruction& call) {
  if (std::ranges::count(call.operands, Operand::Kind::reg, &Operand::kind) != 1)
    throw ptx::Error("a call has no callee");
  const size_t known = targets_.size();
  for (const auto& unit : units_) {
    if (known == 0 && takes_address_of_function(*unit->module)) throw ptx::Error(kHasFunctionPointers);
    for (const auto& [name, variable] : unit->module->variables()) {
      for (const ptx::Relocation& relocation : variable.relocations) {
        const Definition callee = resolve(relocation.symbol, *unit);
        if (callee.function == nullptr || !fits(*callee.function, caller.body, call)) continue;
        add_routine(callee);
        const uint32_t routine = routine_indices_.at(callee.function);
        const size_t index = std::ranges::find(targets_, routine, &CallTarget::routine) - targets_.begin();
        if (index == targets_.size()) targets_.push_back({routine});
        if (index >= known) targets_[index].mentions.push_back({&variable, relocation});
      }
    }
  }
}

const ptx::Variable* KernelCode::variable_named(const Routine& user, const Operand& name) const {
  if (name.kind == Operand::Kind::variable) return &user.body.variables[name.index];
  return name.kind == Operand::Kind::symbol ? resolve(name.name, user.unit).variable : nullptr;
}

void KernelCode::link_name(const Routine& user, const Operand& name) {
  const ptx::Variable* variable = variable_named(user, name);
  if (variable == nullptr) {
    throw ptx::Error(user.unit.declarations.contains(name.name) ? kHasFunctionPointers
                                                                : "it names a variable that has no PTX");
  }
  const bool is_of_call = variable->space == Space::param &&
                          (&user != &kernel() || name.index >= user.function.parameters.size());
  if (!is_of_call && object_indices_.try_emplace(variable, objects_.size()).second)
    objects_.push_back({variable, 0, variable->size, variable->alignment});
}

void KernelCode::add_depot_objects(Routine& routine) {
  const std::optional<uint32_t> index = routine.depot.variable();
  if (!index) return;
  const ptx::Variable& depot = routine.body.variables[*index];
  const std::vector<uint32_t>& offsets = routine.depot.offsets();
  for (size_t next = 1; next <= offsets.size(); ++next) {
    const uint32_t offset = offsets[next - 1];
    routine.depot_objects[offset] = objects_.size();
    objects_.push_back({&depot, offset, (next < offsets.size() ? offsets[next] : depot.size) - offset,
                        std::gcd(depot.alignment, offset)});
  }
}

// Arrays are packed, so if all of their sizes are multiples of a number, so are their addresses.
void KernelCode::settle_shared_alignment() {
  uint64_t common = 16;
  for (const Object& object : objects_) {
    if (object.variable->space == Space::shared) common = std::gcd(common, object.size);
  }
  for (Object& object : objects_) {
    if (object.variable->space == Space::shared)
      object.alignment = std::max<uint32_t>(object.alignment, common);
  }
}

std::optional<uint32_t> KernelCode::object_named(const Routine& user, const Operand& name) const {
  const auto found = object_indices_.find(variable_named(user, name));
  return found != object_indices_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<uint32_t> KernelCode::routine_named(const Routine& user, const Operand& name) const {
  if (name.kind != Operand::Kind::symbol) return std::nullopt;
  const auto found = routine_indices_.find(resolve(name.name, user.unit).function);
  return found != routine_indices_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace warpcheck::rewrite
