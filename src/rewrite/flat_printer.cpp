#include "rewrite/flat_printer.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "ptx/error.hpp"

namespace warpcheck::rewrite {
namespace {

using ptx::Operand;
using ptx::Space;

// A function is given the header and the variables. Only the kernel has arguments, and so windows.
uint32_t extra_size_of_functions(const Twin& twin) { return sizeof(ExtraHeader) + 8 * twin.variables.size(); }

void replace_part(std::string& mnemonic, std::string_view part, std::string_view replacement) {
  if (const size_t at = mnemonic.find(part); at != std::string::npos) mnemonic.replace(at, part.size(), replacement);
}

}  // namespace

std::string declaration_of(const ptx::Variable& variable, Space space, std::string_view name) {
  if (variable.element && ptx::size_of(*variable.element) == variable.size && variable.alignment == variable.size &&
      space == Space::param)
    return fmt::format(".param {} {}", ptx::name_of(*variable.element), name);
  return fmt::format("{} .align {} .b8 {}[{}]", ptx::keyword_of(space), variable.alignment, name,
                     variable.size != 0 ? std::to_string(variable.size) : "");
}

std::string name_of_routine(const KernelCode& code, uint32_t routine) {
  return routine == 0 ? std::string(code.kernel().function.name) : fmt::format("wc_function_{}", routine);
}

std::string name_in_twin(const KernelCode& code, uint32_t object) {
  const auto first = std::ranges::find(code.objects(), code.objects()[object].variable, &Object::variable);
  return fmt::format("wc_object_{}", first - code.objects().begin());
}

std::string FlatPrinter::name_of_variable(uint32_t index) const {
  const std::optional<uint32_t> object = code_.object_named(routine_, {.kind = Operand::Kind::variable, .index = index});
  return object ? name_in_twin(code_, *object) : fmt::format("wc_variable_{}", index);
}

std::string FlatPrinter::heading() const {
  const ptx::Function& function = routine_.function;
  std::array<std::vector<std::string>, 2> lists;
  for (uint32_t index = 0; index < function.results.size() + function.parameters.size(); ++index) {
    lists.at(index < function.results.size() ? 0 : 1)
        .push_back(declaration_of(routine_.body.variables[index], Space::param, name_of_variable(index)));
  }
  lists[1].push_back(fmt::format(".param .align 8 .b8 {}[{}]", kExtraParameter,
                                 function.is_kernel ? twin_.extra_size() : extra_size_of_functions(twin_)));
  const auto own = std::ranges::find_if(code_.routines(), [&](const Routine& some) { return &some == &routine_; });
  return fmt::format("{} {}{}({})", function.is_kernel ? ".visible .entry" : ".func",
                     lists[0].empty() ? "" : fmt::format("({}) ", fmt::join(lists[0], ", ")),
                     name_of_routine(code_, own - code_.routines().begin()), fmt::join(lists[1], ", "));
}

std::string FlatPrinter::declarations() const {
  const ptx::Body& body = routine_.body;
  std::string text;
  for (uint32_t index = 0; index < body.registers.size(); ++index)
    text += fmt::format(".reg {} %r{};\n", ptx::name_of(body.registers[index]), index);
  for (size_t index = routine_.function.results.size() + routine_.function.parameters.size();
       index < body.variables.size(); ++index) {
    const ptx::Variable& variable = body.variables[index];
    if (variable.space == Space::local || variable.space == Space::param)
      text += declaration_of(variable, variable.space, name_of_variable(index)) + ";\n";
  }
  return text;
}

std::string FlatPrinter::address_of(uint32_t object, int bits, bool is_generic) {
  const Object& named = code_.objects()[object];
  if (named.is_in_global_memory()) {
    const size_t index = std::ranges::find(twin_.variables, object) - twin_.variables.begin();
    return text_.extra_word(sizeof(ExtraHeader) + 8 * index);
  }
  std::string address = text_.make(bits, fmt::format("mov.u{}", bits), name_in_twin(code_, object));
  if (is_generic) address = text_.make(64, fmt::format("cvta{}.u64", ptx::keyword_of(named.variable->space)), address);
  return named.offset != 0 ? text_.make(bits, fmt::format("add.u{}", bits), address, named.offset) : address;
}

std::string FlatPrinter::named(const Operand& name) {
  const std::optional<uint32_t> object = code_.object_named(routine_, name);
  if (object && code_.objects()[*object].is_in_global_memory())
    return text_.make(64, "add.u64", address_of(*object, 64, false), name.value);
  const std::optional<uint32_t> callee = code_.routine_named(routine_, name);
  const std::string text = object                                 ? name_in_twin(code_, *object)
                           : callee                               ? name_of_routine(code_, *callee)
                           : name.kind == Operand::Kind::variable ? name_of_variable(name.index)
                                                                  : std::string(name.name);
  return name.value != 0 ? fmt::format("{}+{}", text, name.value) : text;
}

std::string FlatPrinter::list(const std::vector<Operand>& parts, std::string_view separator) {
  std::string text;
  for (const Operand& part : parts) text.append(&part == parts.data() ? "" : separator).append(operand(part));
  return text;
}

std::string FlatPrinter::operand(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::reg: {
      const char* sign = !operand.negated ? "" : routine_.body.registers[operand.index] == ptx::Type::pred ? "!" : "-";
      return fmt::format("{}%r{}{}{}", sign, operand.index, operand.selector,
                         operand.value != 0 ? fmt::format("+{}", operand.value) : "");
    }
    case Operand::Kind::special:
      return std::string(operand.name).append(operand.selector);
    case Operand::Kind::integer:
      return std::to_string(operand.value);
    case Operand::Kind::f32:
      return fmt::format("0f{:08X}", static_cast<uint32_t>(operand.value));
    case Operand::Kind::f64:
      return fmt::format("0d{:016X}", static_cast<uint64_t>(operand.value));
    case Operand::Kind::variable:
    case Operand::Kind::symbol:
      return named(operand);
    case Operand::Kind::label:
      return label_of(operand.index);
    case Operand::Kind::sink:
      return "_";
    case Operand::Kind::address:
      if (operand.parts[0].kind == Operand::Kind::integer) return fmt::format("[{}]", operand.value);
      return fmt::format("[{}{}]", list(operand.parts), operand.value != 0 ? fmt::format("+{}", operand.value) : "");
    case Operand::Kind::vector:
      return '{' + list(operand.parts) + '}';
    case Operand::Kind::list:
      return '(' + list(operand.parts) + ')';
    case Operand::Kind::pair:
      return list(operand.parts, "|");
  }
  return {};
}

std::string FlatPrinter::guard_of(const ptx::Instruction& instruction) {
  return instruction.guard ? operand(*instruction.guard) : "";
}

std::string FlatPrinter::mnemonic_of(const ptx::Instruction& instruction) const {
  std::string mnemonic = instruction.mnemonic;
  const std::string_view opcode = opcode_of(instruction);
  // A module's constant bank is its own, so the twin reads the same bytes as global memory.
  replace_part(mnemonic, ".const", opcode == "ld" ? ".global.nc" : ".global");
  // With -G, ptxas fuses no product with a sum, and the twin is compiled without it.
  const bool may_fuse = (opcode == "mul" || opcode == "add" || opcode == "sub") && mnemonic.find(".r") == std::string::npos &&
                        (mnemonic.find(".f") != std::string::npos || mnemonic.find(".bf") != std::string::npos) &&
                        !mnemonic.ends_with("s32") && !mnemonic.ends_with("u32");
  if (may_fuse && routine_.unit.module->is_for_debugging()) mnemonic.insert(opcode.size(), ".rn");
  return mnemonic;
}

void FlatPrinter::print_call(const ptx::Instruction& call, const std::string& lead) {
  const auto callee = std::ranges::find(call.operands, Operand::Kind::symbol, &Operand::kind);
  const std::string arguments = callee + 1 != call.operands.end() ? list(callee[1].parts) : "";
  text_.add("{{\n.param .align 8 .b8 wc_passed[{}];", extra_size_of_functions(twin_));
  for (uint32_t offset = 0; offset < extra_size_of_functions(twin_); offset += 8)
    text_.add("st.param.b64 [wc_passed+{}], {};", offset, text_.extra_word(offset));
  text_.add("{} {}{}, ({}{}wc_passed);\n}}", lead, callee != call.operands.begin() ? operand(call.operands[0]) + ", " : "",
            operand(*callee), arguments, arguments.empty() ? "" : ", ");
}

void FlatPrinter::print(uint32_t index, const std::string& guard) {
  const ptx::Instruction& instruction = routine_.body.instructions[index];
  const std::string lead = (guard.empty() ? "" : '@' + guard + ' ') + mnemonic_of(instruction);
  const auto is_routine = [&](const Operand& name) { return code_.routine_named(routine_, name).has_value(); };
  if (opcode_of(instruction) == "call" && std::ranges::any_of(instruction.operands, is_routine))
    return print_call(instruction, lead);
  if (opcode_of(instruction) == "brx" && instruction.operands.size() == 2) {
    const std::string table = text_.fresh_label();
    text_.add("{}: .branchtargets {};", table, list(instruction.operands[1].parts));
    return text_.add("{} {}, {};", lead, operand(instruction.operands[0]), table);
  }
  const std::string operands = list(instruction.operands);
  if (instruction.used_bytes != 0) text_.add(".pragma \"used_bytes_mask {}\";", instruction.used_bytes);
  text_.add("{} {};", lead, operands);
}

}  // namespace warpcheck::rewrite
