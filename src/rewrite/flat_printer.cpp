#include "rewrite/flat_printer.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "ptx/error.hpp"

namespace warpcheck::rewrite {
namespace {

using ptx::Operand;
using ptx::Space;

void replace_part(std::string& mnemonic, std::string_view part, std::string_view replacement) {
  if (const size_t at = mnemonic.find(part); at != std::string::npos)
    mnemonic.replace(at, part.size(), replacement);
}

}  // namespace

std::string declaration_of(const ptx::Variable& variable, Space space, std::string_view name) {
  if (variable.element && ptx::size_of(*variable.element) == variable.size &&
      variable.alignment == variable.size && space == Space::param)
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
  const std::optional<uint32_t> object =
      code_.object_named(routine_, {.kind = Operand::Kind::variable, .index = index});
  return object ? name_in_twin(code_, *object) : fmt::format("wc_variable_{}", index);
}

uint32_t FlatPrinter::routine_index() const {
  return std::ranges::find_if(code_.routines(), [&](const Routine& some) { return &some == &routine_; }) -
         code_.routines().begin();
}

std::string FlatPrinter::heading() const {
  const ptx::Function& function = routine_.function;
  std::array<std::vector<std::string>, 2> lists;
  for (uint32_t index = 0; index < function.results.size() + function.parameters.size(); ++index) {
    lists.at(index < function.results.size() ? 0 : 1)
        .push_back(declaration_of(routine_.body.variables[index], Space::param, name_of_variable(index)));
  }
  lists[1].push_back(fmt::format(".param .align 8 .b8 {}[{}]", kExtraParameter,
                                 function.is_kernel ? twin_.extra_size() : twin_.windows_offset()));
  return fmt::format("{} {}{}({})", function.is_kernel ? ".visible .entry" : ".func",
                     lists[0].empty() ? "" : fmt::format("({}) ", fmt::join(lists[0], ", ")),
                     name_of_routine(code_, routine_index()), fmt::join(lists[1], ", "));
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
  if (is_generic)
    address = text_.make(64, fmt::format("cvta{}.u64", ptx::keyword_of(named.variable->space)), address);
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
      const char* sign = !operand.negated                                            ? ""
                         : routine_.body.registers[operand.index] == ptx::Type::pred ? "!"
                                                                                     : "-";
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
      return fmt::format("[{}{}]", list(operand.parts),
                         operand.value != 0 ? fmt::format("+{}", operand.value) : "");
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
  const bool may_fuse =
      (opcode == "mul" || opcode == "add" || opcode == "sub") && mnemonic.find(".r") == std::string::npos &&
      (mnemonic.find(".f") != std::string::npos || mnemonic.find(".bf") != std::string::npos) &&
      !mnemonic.ends_with("s32") && !mnemonic.ends_with("u32");
  if (may_fuse && routine_.unit.module->is_for_debugging()) mnemonic.insert(opcode.size(), ".rn");
  return mnemonic;
}

// A function is given all of the last parameter but the windows, which only the kernel has.
void FlatPrinter::print_call(const std::string& lead, const std::string& results, const std::string& callee,
                             const std::string& arguments) {
  text_.add("{{\n.param .align 8 .b8 wc_passed[{}];", twin_.windows_offset());
  for (uint32_t offset = 0; offset < twin_.windows_offset(); offset += 8)
    text_.add("st.param.b64 [wc_passed+{}], {};", offset, text_.extra_word(offset));
  text_.add("{} {}{}, ({}{}wc_passed);\n}}", lead, results.empty() ? "" : '(' + results + "), ", callee,
            arguments, arguments.empty() ? "" : ", ");
}

// Nothing may branch between a call and the stores of its arguments, so a function of our own chooses the
// target.
std::string FlatPrinter::add_dispatcher(const ptx::Instruction& call, std::span<const Operand> results,
                                        std::span<const Operand> arguments) {
  const std::string name =
      fmt::format("wc_dispatcher_{}_{}", routine_index(), &call - routine_.body.instructions.data());
  Text own;
  FlatPrinter printer(code_, routine_, twin_, own);
  const auto each = [&](std::span<const Operand> list, std::string_view prefix, auto&& text_of) {
    std::vector<std::string> texts;
    for (const Operand& part : list)
      texts.push_back(
          text_of(routine_.body.variables[part.index], fmt::format("{}{}", prefix, texts.size())));
    return texts;
  };
  const auto declared = [](const ptx::Variable& variable, const std::string& own_name) {
    return declaration_of(variable, Space::param, own_name);
  };
  const auto plain = [](const ptx::Variable& /*variable*/, const std::string& own_name) { return own_name; };
  const auto copy = [&](std::span<const Operand> list, std::string_view from, std::string_view to) {
    for (size_t index = 0; index < list.size(); ++index) {
      const ptx::Variable& variable = routine_.body.variables[list[index].index];
      const uint32_t step = std::gcd(std::min(variable.alignment, 8U), variable.size);
      for (uint64_t offset = 0; offset < variable.size; offset += step) {
        const std::string value = own.make(step == 8 ? 64 : 32, fmt::format("ld.param.b{}", 8 * step),
                                           fmt::format("[{}{}+{}]", from, index, offset));
        own.add("st.param.b{} [{}{}+{}], {};", 8 * step, to, index, offset, value);
      }
    }
  };
  const std::string pointer = own.make(64, "ld.param.b64", "[pointer]");
  for (size_t index = 0; index < code_.targets().size(); ++index) {
    const uint32_t target = code_.targets()[index].routine;
    if (!fits(code_.routines()[target].function, routine_.body, call)) continue;
    const std::string next = own.fresh_label();
    own.add("@{} bra {};\n{{",
            own.make(1, "setp.ne.u64", pointer, own.extra_word(twin_.targets_offset() + 8 * index)), next);
    for (const auto& list : {each(results, "got", declared), each(arguments, "passed", declared)}) {
      for (const std::string& declaration : list) own.add("{};", declaration);
    }
    copy(arguments, "given", "passed");
    printer.print_call("call", fmt::to_string(fmt::join(each(results, "got", plain), ", ")),
                       name_of_routine(code_, target),
                       fmt::to_string(fmt::join(each(arguments, "passed", plain), ", ")));
    copy(results, "got", "result");
    own.add("}}\nret;\n{}:", next);
  }
  std::vector<std::string> parameters = each(arguments, "given", declared);
  parameters.push_back(fmt::format(".param .b64 pointer, .param .align 8 .b8 {}[{}]", kExtraParameter,
                                   twin_.windows_offset()));
  dispatchers_ += fmt::format(
      ".func {} {}({})\n{{\n{}{}trap;\n}}\n",
      results.empty() ? "" : fmt::format("({})", fmt::join(each(results, "result", declared), ", ")), name,
      fmt::join(parameters, ", "), own.fresh_declarations(), own.take());
  return name;
}

// Returns false for a call of one of the driver's functions, which stays as it is.
bool FlatPrinter::print_own_call(const ptx::Instruction& call, const std::string& lead) {
  const auto callee = std::ranges::find_if(
      call.operands, [](const Operand& some) { return some.kind != Operand::Kind::list; });
  if (callee->kind != Operand::Kind::reg && !code_.routine_named(routine_, *callee)) return false;
  const auto parts_at = [&](auto place) {
    return place != call.operands.end() && place->kind == Operand::Kind::list ? place->parts
                                                                              : std::vector<Operand>();
  };
  const std::vector<Operand> results = parts_at(call.operands.begin());
  const std::vector<Operand> arguments = parts_at(callee + 1);
  if (callee->kind != Operand::Kind::reg) {
    print_call(lead, list(results), operand(*callee), list(arguments));
    return true;
  }
  text_.add("{{\n.param .b64 wc_pointer;\nst.param.b64 [wc_pointer], {};", operand(*callee));
  print_call(lead, list(results), add_dispatcher(call, results, arguments),
             list(arguments) + (arguments.empty() ? "" : ", ") + "wc_pointer");
  text_.add("}}");
  return true;
}

void FlatPrinter::print(uint32_t index, const std::string& guard) {
  const ptx::Instruction& instruction = routine_.body.instructions[index];
  const std::string lead = (guard.empty() ? "" : '@' + guard + ' ') + mnemonic_of(instruction);
  if (opcode_of(instruction) == "call" && print_own_call(instruction, lead)) return;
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
